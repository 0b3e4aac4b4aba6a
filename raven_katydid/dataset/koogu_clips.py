"""Koogu's prepared clips: classes_list.json, and one .npz of 16-bit clips and their labels for each recording."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from raven_katydid.atomic import atomic_file, write_text
from raven_katydid.audio.front_end import normalise
from raven_katydid.audio.recording import Samples
from raven_katydid.errors import KatydidError
from raven_katydid.files import find_files, read_bytes

if TYPE_CHECKING:  # it brings in pandas, which `detect` can do without
    from raven_katydid.dataset.segments import Segments

CLASSES_FILE = "classes_list.json"
_FULL_SCALE = 32767


def write_class_list(names: Sequence[str], folder: Path) -> None:
    write_text(folder / CLASSES_FILE, json.dumps(list(names)))


def read_class_list(folder: Path) -> list[str]:
    try:
        return list(json.loads(read_bytes(folder / CLASSES_FILE, most_mb=16)))
    except (OSError, ValueError) as error:
        raise KatydidError(f"{folder / CLASSES_FILE}: is missing or damaged.") from error


def write_clips(segments: "Segments", sample_rate: int, path: Path, *, normalised: bool = True) -> None:
    """Write one recording's segments. The clips are streamed, and left uncompressed so that they can be mapped."""
    segments = segments.subset(segments.has_calls | segments.is_background)  # Koogu has no label for "unknown"
    arrays = {
        "fs": np.asarray(sample_rate),
        "labels": segments.labels.clip(0).astype(np.float16),
        "channels": segments.channel.astype(np.uint8),
        "clip_offsets": segments.first,
    }
    with atomic_file(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as member:
                npy.write_array(member, array)
        with archive.open("clips.npy", "w", force_zip64=True) as member:
            npy.write_array_header_1_0(
                member, {"descr": "<i2", "fortran_order": False, "shape": (len(segments), segments.length)}
            )
            for number in range(len(segments)):
                clip = normalise(segments[number]) if normalised else segments[number].clip(-1, 1)
                member.write(np.rint(clip * _FULL_SCALE).astype("<i2").data)


@dataclass(frozen=True)
class ClipFile:
    """One recording's clips, read one at a time from the .npz."""

    path: Path
    labels: NDArray[np.float32]
    length: int
    sample_rate: int
    position: int | None
    """Of the first clip in the file, unless Koogu compressed it."""

    @classmethod
    def open(cls, path: Path) -> "ClipFile":
        try:
            with np.load(path) as arrays, arrays.zip.open("clips.npy") as member, path.open("rb") as raw:
                npy.read_magic(member)
                shape, _, _ = npy.read_array_header_1_0(member)
                entry = arrays.zip.getinfo("clips.npy")
                raw.seek(entry.header_offset + 26)  # to the lengths of the entry's name and extra field
                position = entry.header_offset + 30 + int(np.frombuffer(raw.read(4), "<u2").sum()) + member.tell()
                is_stored = entry.compress_type == zipfile.ZIP_STORED
                return cls(
                    path,
                    arrays["labels"].astype(np.float32),
                    shape[1],
                    int(arrays["fs"]),
                    position if is_stored else None,
                )
        except (OSError, ValueError, KeyError, IndexError, zipfile.BadZipFile) as error:
            raise KatydidError(f"{path}: is damaged, or does not hold Koogu's prepared clips.") from error

    def unpacked(self, scratch: Path) -> "ClipFile":
        """Compressed clips cannot be read out of order, so they are copied to `scratch` first."""
        if self.position is not None:
            return self
        with np.load(self.path) as arrays:
            arrays["clips"].astype("<i2").tofile(scratch)
        return ClipFile(scratch, self.labels, self.length, self.sample_rate, 0)

    def clip(self, number: int) -> Samples:
        offset = (self.position or 0) + 2 * self.length * int(number)
        return np.divide(np.fromfile(self.path, "<i2", self.length, offset=offset), _FULL_SCALE, dtype=np.float32)


def open_clip_files(folder: Path) -> list[ClipFile]:
    files = [ClipFile.open(path) for path in find_files(folder, {".npz"})]
    if not any(len(file.labels) for file in files):
        raise KatydidError(f"{folder}: holds no prepared clips.")
    if odd := [
        file.path
        for file in files
        if (file.length, file.labels.shape[1:]) != (files[0].length, files[0].labels.shape[1:])
    ]:
        raise KatydidError(f"{odd[0]}: was prepared with other settings or classes than {files[0].path}.")
    return files
