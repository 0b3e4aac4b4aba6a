"""Our table reader, for Koogu's `annotation_reader=`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from koogu.data.annotations import BaseAnnotationReader

from raven_katydid.annotations.frame import take
from raven_katydid.annotations.gathering import read_archive
from raven_katydid.annotations.pairing import AudioIndex, path_parts
from raven_katydid.audio.finding import find_recordings
from raven_katydid.errors import TableError
from raven_katydid.files import StrPath, absolute, as_names


class AnnotationReader(BaseAnnotationReader):
    """Reads every format that `convert` does. Selections without a label, and unreviewed detections, are left out.

    For tables of several recordings, `audio` is the folder that Koogu pairs them with. It is needed when the
    recordings lie in its subfolders, or when a table has no File Offset.
    """

    def __init__(
        self,
        fetch_frequencies: bool = False,
        *,
        label_column: str | Sequence[str] | None = None,
        columns: Sequence[str] = (),
        audio: StrPath | None = None,
    ) -> None:
        super().__init__(fetch_frequencies)
        self.label_columns = as_names(label_column)
        self.columns = as_names(columns)
        self.audio = None if audio is None else absolute(audio)

    def _fetch(self, source: StrPath, multi_file: bool = False, **kwargs: Any) -> tuple[Any, ...]:
        index = _index(self.audio) if multi_file and self.audio else None
        archive = read_archive(
            [absolute(source)], label_columns=self.label_columns, columns=self.columns, audio=index
        ).as_annotations()
        if archive.failures:
            raise TableError("\n".join(archive.failures.values()))
        if not archive.tables:
            raise TableError(
                f"{source}: no person has checked it, so it holds no annotations. "
                "If you have, name its column of labels with label_column=."
            )
        (table,) = archive.tables
        if table.is_our_detections:
            raise TableError(f"{source}: holds detections by raven-katydid, which are not annotations.")
        if table.needs_audio and multi_file:
            raise TableError(f"{source}: its times run across several files. Give the reader their folder as audio=.")

        columns = take(table.columns, table.columns["label"] != "")
        found = {str(path): str(path.relative_to(self.audio or "")) for path in archive.checked_recordings}
        return (
            np.column_stack([columns["begin_s"], columns["end_s"]]).tolist(),
            np.column_stack([columns["low_hz"], columns["high_hz"]]).tolist() if self._fetch_frequencies else None,
            columns["label"].tolist(),
            (columns["channel"] - 1).tolist(),
            [found.get(file) or path_parts(file)[-1] for file in columns["file"]] if multi_file else None,
        )


@cache
def _index(folder: Path) -> AudioIndex:
    return AudioIndex(find_recordings(folder))
