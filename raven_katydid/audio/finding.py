"""The recordings under a folder."""

import logging
import re
from pathlib import Path

from raven_katydid.audio.recording import AUDIO_SUFFIXES
from raven_katydid.errors import UsageError
from raven_katydid.files import find_file_names, find_files, require_existing
from raven_katydid.wording import listing

log = logging.getLogger(__name__)

CLIPS_FOLDER = "clips"
_OUR_CLIP = re.compile(rf"[\\/]{CLIPS_FOLDER}[\\/](\d{{5,}}_[\w-]*_at_[\d.e+]+s|\d{{4,}}-\w*-slowed-\d+x)\.wav$")
"""As `sample` and `review` name them."""
_SELECTION_CLIP = re.compile(r"_\d+\.\d{3}s-\d+\.\d{3}s(_ch\d+)?( \(\d+\))*\.wav$")


def clip_stem(recording: str, begin_s: float, end_s: float, channel: int) -> str:
    """As `convert` names the clip of a selection."""
    return f"{recording}_{begin_s:.3f}s-{end_s:.3f}s" + f"_ch{channel}" * bool(channel > 1)


def find_recordings(folder: Path, *, recursive: bool = True, unlisted: dict[Path, str] | None = None) -> list[Path]:
    return find_files(folder, AUDIO_SUFFIXES, recursive=recursive, unlisted=unlisted)


def original_recordings(folder: Path, unlisted: dict[Path, str]) -> list[str]:
    """Clips that we cut repeat the audio around them, so they count only in a folder that lacks it."""
    found = find_file_names(folder, AUDIO_SUFFIXES, unlisted=unlisted)
    clips = set(filter(_OUR_CLIP.search, found)) | _beside_their_sources(found)
    if len(clips) in (0, len(found)):
        return found
    folders = sorted({Path(path).parents[1] for path in clips})
    log.warning(
        listing("Clips from `convert`, `sample` or `review`, which count only if you name their own folder", folders)
    )
    return [path for path in found if path not in clips]


def _beside_their_sources(found: list[str]) -> set[str]:
    cut_from = {path: path[: ending.start()] for path in found if (ending := _SELECTION_CLIP.search(path))}
    stems = {Path(path).stem for path in found} if cut_from else set()

    def is_there(source: str) -> bool:
        parts = Path(source).name.split("_")  # it may begin with the folders that tell namesakes apart
        return any("_".join(parts[first:]) in stems for first in range(len(parts)))

    return {path for path, source in cut_from.items() if is_there(source)}


def recordings_in(inputs: list[Path], failures: list[str]) -> list[str]:
    """Those in the files and folders given. A folder that cannot be listed is added to `failures`."""
    require_existing(inputs)
    unlisted: dict[Path, str] = {}
    found = [path for one in inputs for path in (original_recordings(one, unlisted) if one.is_dir() else [str(one)])]
    for message in unlisted.values():
        log.error("%s", message)
        failures.append(message)
    if not found:
        raise UsageError(f"{', '.join(map(str, inputs)) or 'The input'}: holds no audio files.")
    return list(dict.fromkeys(found))
