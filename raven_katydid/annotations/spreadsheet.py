"""Keeping users' text from being run as a formula when a CSV is opened in a spreadsheet."""

import re

import numpy as np
from numpy.typing import NDArray

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def guard(text: str) -> str:
    """`text`, behind an apostrophe if it could be a formula. `unguard` undoes this exactly."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(texts: NDArray[np.object_]) -> NDArray[np.object_]:
    return np.array([text[1:] if text[:1] == "'" and _FORMULA.match(text) else text for text in texts], object)
