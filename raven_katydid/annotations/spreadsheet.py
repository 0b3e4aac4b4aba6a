"""CSVs that a spreadsheet opens rightly: with accents as they are, and with users' text never run as a formula."""

import codecs
import re
import shutil
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from raven_katydid.files import encode

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def guard(text: str) -> str:
    """`text`, behind an apostrophe if it could be a formula. `unguard` undoes this exactly."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(texts: NDArray[np.object_]) -> NDArray[np.object_]:
    return np.array([text[1:] if text[:1] == "'" and _FORMULA.match(text) else text for text in texts], object)


def csv_bytes(text: str) -> bytes:
    """UTF-8. Excel knows that only by a byte-order mark, which plain ASCII can do without."""
    return codecs.BOM_UTF8 * (not text.isascii()) + encode(text)


def frame_as_csv(frame: "pd.DataFrame", **options: Any) -> bytes:
    from pandas.api.types import is_string_dtype

    texts = [name for name in frame if is_string_dtype(frame[name])]
    guarded = frame.assign(**{str(name): frame[name].astype("category").map(guard) for name in texts})
    return csv_bytes(guarded.to_csv(index=False, lineterminator="\n", **options))


def write_csv_pieces(path: Path, pieces: Iterable[str]) -> None:
    """The same bytes as `csv_bytes`, without holding them all."""
    with path.open("w+b") as file:
        pieces = iter(pieces)
        for piece in pieces:
            if not piece.isascii():
                with tempfile.TemporaryFile(dir=path.parent) as so_far:
                    file.seek(0)
                    shutil.copyfileobj(file, so_far)
                    file.seek(so_far.seek(0))
                    file.write(codecs.BOM_UTF8)
                    shutil.copyfileobj(so_far, file)
                file.writelines(map(encode, chain([piece], pieces)))
                return
            file.write(encode(piece))
