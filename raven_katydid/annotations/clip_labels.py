"""A CSV that labels whole recordings: a column of files, and a column of labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.annotations.cells import Cells, split_cells
from raven_katydid.annotations.headers import header_key
from raven_katydid.annotations.label_column import choose_label_column
from raven_katydid.annotations.pairing import AudioIndex, path_parts
from raven_katydid.annotations.reading import read_table_text
from raven_katydid.annotations.spreadsheet import unguard
from raven_katydid.errors import TableError
from raven_katydid.files import absolute
from raven_katydid.project.settings import BACKGROUND, PRESENT

_FILE_HEADERS = ("path", "filepath", "file", "filename", "recording", "clip", "itemid")
_YES, _NO = {"1", "1.0", "yes", "y", "true"}, {"0", "0.0", "no", "n", "false"}


@dataclass(frozen=True)
class ClipLabel:
    table: Path
    line: int
    file: str
    label: str

    @property
    def beside(self) -> Path:
        """Where the recording is, if its path starts at the table's folder."""
        return absolute(self.table.parent.joinpath(*([self.file] if self.file[0] == "/" else path_parts(self.file))))

    def recording(self, audio: AudioIndex) -> Path | None:
        # A file that is where the row says must not be mistaken for a namesake elsewhere.
        is_there = self.beside.is_file()
        found = audio.find(str(self.beside) if is_there else self.file, self.table)
        return None if is_there and found and not found.samefile(self.beside) else found


def read_clip_labels(path: Path, label_columns: Sequence[str] = ()) -> list[ClipLabel]:
    """A column of nothing but 1 and 0, or yes and no, gives `present` and `background`. Blank rows are left out."""
    cells = split_cells(path, read_table_text(path), is_header=lambda headers: _file_column(headers) is not None)
    if cells is None:
        raise TableError(f'{path}: needs a header with the columns "file" and "label".')
    at = _file_column(cells.headers)
    assert at is not None
    labels = _labels(cells, at, label_columns)
    if {label.casefold() for label in labels} <= {"", *_YES, *_NO}:
        labels = [label and (PRESENT if label.casefold() in _YES else BACKGROUND) for label in labels]
    rows = zip(cells.lines.tolist(), unguard(cells.text(at)), labels, strict=True)
    return [ClipLabel(path, line, file, label) for line, file, label in rows if file and label]


def _file_column(headers: Sequence[str]) -> int | None:
    keys = [header_key(header) for header in headers]
    return next((keys.index(name) for name in _FILE_HEADERS if name in keys and len(keys) > 1), None)


def _labels(cells: Cells, file_column: int, asked: Sequence[str]) -> list[str]:
    others = {
        header: unguard(cells.text(at))
        for at, header in enumerate(cells.headers)
        if at != file_column and header and cells.columns[at].dtype == object
    }
    name = next(iter(others)) if len(others) == 1 else choose_label_column(cells.path, others, asked)
    if name is None:
        raise TableError(f"{cells.path}: has no column of labels.")
    return ["" if label == "NA" else " ".join(label.split()) for label in others[name]]
