"""The names that the user has given to the classes of a results folder. Two classes with one name are merged.

No new name is also an old one, so renaming twice is the same as renaming once.
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raven_katydid.atomic import write_text
from raven_katydid.errors import KatydidError
from raven_katydid.files import read_text

CLASS_NAMES = "class-names.json"


def read_class_names(folder: Path) -> dict[str, str]:
    path = folder / CLASS_NAMES
    try:
        renames = json.loads(read_text(path)) if path.is_file() else {}
    except json.JSONDecodeError as error:
        raise KatydidError(f"{path}, line {error.lineno}: {error.msg}.") from error
    if not isinstance(renames, dict) or not all(isinstance(name, str) and name for name in renames.values()):
        raise KatydidError(f'{path}: is not like {{"old name": "new name"}}.')
    renames = {old: new for old, new in renames.items() if old != new}
    if twice := sorted(renames.keys() & set(renames.values())):
        raise KatydidError(f'{path}: "{twice[0]}" is both an old name and a new one.')
    return renames


def write_class_names(folder: Path, renames: Mapping[str, str]) -> None:
    write_text(folder / CLASS_NAMES, json.dumps(renames, indent=2, ensure_ascii=False) + "\n")


def renamed(labels: NDArray[np.object_], renames: Mapping[str, str]) -> NDArray[np.object_]:
    if not renames:
        return labels
    codes, names = pd.factorize(labels)
    return np.array([renames.get(name, name) for name in names], object)[codes]
