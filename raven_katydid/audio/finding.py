"""The recordings under a folder."""

import logging
import re
from pathlib import Path

from raven_katydid.audio.recording import AUDIO_SUFFIXES
from raven_katydid.errors import UsageError
from raven_katydid.files import find_files, require_existing
from raven_katydid.wording import listing

log = logging.getLogger(__name__)

CLIPS_FOLDER = "clips"
_OUR_CLIP = re.compile(r"\d{5,}_.*_at_[\d.e+]+s\.wav|\d{4,}-.*-slowed-\d+x\.wav")
"""As `sample` and `review` name them."""


def find_recordings(folder: Path, *, recursive: bool = True, unlisted: dict[Path, str] | None = None) -> list[Path]:
    return find_files(folder, AUDIO_SUFFIXES, recursive=recursive, unlisted=unlisted)


def original_recordings(folder: Path, unlisted: dict[Path, str]) -> list[Path]:
    """Clips that we cut repeat the audio around them, so they count only in a folder that holds nothing else."""
    found = find_recordings(folder, unlisted=unlisted)
    clips = {path for path in found if _OUR_CLIP.fullmatch(path.name) and path.parent.name == CLIPS_FOLDER}
    if len(clips) in (0, len(found)):
        return found
    folders = sorted({path.parent.parent for path in clips})
    log.warning(listing("Clips from `sample` or `review`, which count only if you name their own folder", folders))
    return [path for path in found if path not in clips]


def recordings_in(inputs: list[Path], failures: list[str]) -> list[Path]:
    """Those in the files and folders given. A folder that cannot be listed is added to `failures`."""
    require_existing(inputs)
    unlisted: dict[Path, str] = {}
    found = [path for one in inputs for path in (original_recordings(one, unlisted) if one.is_dir() else [one])]
    for message in unlisted.values():
        log.error("%s", message)
        failures.append(message)
    if not found:
        raise UsageError(f"{', '.join(map(str, inputs)) or 'The input'}: holds no audio files.")
    return list(dict.fromkeys(found))
