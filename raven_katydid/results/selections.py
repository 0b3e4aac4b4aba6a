"""Results as the selections that commands on tables take, with their recordings wherever those now lie."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from raven_katydid.annotations.frame import CORE, Columns, complete
from raven_katydid.annotations.headers import ID_HEADER, MODEL_HEADER
from raven_katydid.annotations.pairing import AudioIndex, path_parts, without_audio_suffix
from raven_katydid.annotations.playback import Playback
from raven_katydid.errors import TableError
from raven_katydid.results.census import File
from raven_katydid.results.ids import recording_id
from raven_katydid.results.reading import Results


def stem_of(file: str) -> str:
    return without_audio_suffix(file.replace("\\", "/").rpartition("/")[2]).casefold()


def locate(results: Results, paths: Iterable[Path]) -> dict[Path, str]:
    """The id of each of these files that the results have. By name only where content cannot tell."""
    recordings = results.recording_columns
    return locate_among(dict(zip(recordings["id"], recordings["file"], strict=True)), paths, results.folder)


def locate_among(file_of: Mapping[str, str], paths: Iterable[Path], folder: Path) -> dict[Path, str]:
    by_stem: dict[str, dict[str, str]] = defaultdict(dict)
    for recording, file in file_of.items():
        by_stem[stem_of(file)][recording] = file
    namesakes = [path for path in paths if path.stem.casefold() in by_stem]
    ids = ((path, recording_id(str(path), File(str(path)).identify().content)) for path in namesakes)
    located = {path: found for path, found in ids if found in by_stem[path.stem.casefold()]}
    index, taken = AudioIndex(path for path in namesakes if path not in located), set(located.values())
    claims = defaultdict(list)
    for recording, file in (pair for known in by_stem.values() for pair in known.items() if pair[0] not in taken):
        with suppress(TableError):  # several would do
            path = index.find(file, folder)
            # Format 1 knew no content, and audio that was converted has another.
            if path and (recording == recording_id(file, "") or not file.endswith(path.suffix) or str(path) == file):
                claims[path].append((_shared_tail(path, file), recording))
    return located | {path: max(claimed)[1] for path, claimed in claims.items()}


def _shared_tail(path: Path, file: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, path.parent.parts[::-1], path_parts(file)[-2::-1]))))


def as_selections(results: Results, located: dict[Path, str]) -> Columns:
    """With times and bands as Raven shows them."""
    detections, recordings = results.detections, results.recordings.set_index("id")
    path_of = recordings.file.to_dict() | {recording: str(path) for path, recording in reversed(located.items())}
    columns = {name: detections[name].to_numpy() for name in CORE}
    columns |= {"file": detections.recording.map(path_of).to_numpy(), ID_HEADER: detections.id.to_numpy()}
    selections = complete({**columns, MODEL_HEADER: results.model})
    return results.retimed(selections, detections.recording.tolist(), Playback.to_played)
