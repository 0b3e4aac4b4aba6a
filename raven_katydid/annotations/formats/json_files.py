"""For formats that are JSON."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from raven_katydid.errors import TableError

TimeExpansion = Annotated[float, msgspec.Meta(gt=0, le=100)]


def is_json_with(text: str, pattern: str) -> bool:
    """Told without parsing it, so that a damaged table is not passed over as some other file."""
    return bool(re.match(r"\s*[\[{]", text) and re.search(pattern, text))


def parse_json(path: Path, text: str) -> Any:
    """By Python's own parser, since these programs write NaN."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise TableError(f"{path}, line {error.lineno}: is damaged or cut short ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise TableError(f"{path}: is damaged ({error}).") from error


def shaped(value: Any, shape: Any, place: object) -> Any:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise TableError(f"{place}: {error}.") from error
