"""Scoring on a Dask cluster. Workers must see the audio and the model at the same paths as we do."""

from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

from raven_katydid.annotations.frame import Columns
from raven_katydid.detection.archive_run import ArchiveRun
from raven_katydid.detection.readout import Readout, detections_in
from raven_katydid.detection.scanning import Listening, score_recording
from raven_katydid.detection.scores import Scores
from raven_katydid.errors import AudioError, KatydidError
from raven_katydid.model.kinds import open_model
from raven_katydid.model.protocol import Model

_CONNECT_TIMEOUT_S = 15
_MOST_UNDER_WAY = 2000


def scan_on_cluster(paths: Iterable[Path], model: Model, run: ArchiveRun, listening: Listening, address: str) -> None:
    work = partial(_score, folder=model.folder, name=model.name, listening=listening, readout=run.readout)
    map_on_cluster(work, paths, run.finish, address)


def map_on_cluster(
    work: Callable[[Path], tuple[Scores | AudioError, Columns | None]],
    paths: Iterable[Path],
    finish: Callable[[Path, Scores | AudioError, Columns | None], None],
    address: str,
) -> None:
    """Workers only listen and measure. All is written here, so a dead worker loses only the recording that it held."""
    try:
        import distributed
    except ImportError as error:
        raise KatydidError("--scheduler needs one more package: pip install distributed") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise KatydidError(f"{address}: no Dask scheduler answers there ({error}).") from error

    with client:
        waiting, path_of = iter(paths), {}
        under_way = distributed.as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for path in islice(waiting, count):
                future = client.submit(work, path, pure=False)
                path_of[future.key] = path
                under_way.add(future)

        submit(_MOST_UNDER_WAY)
        for future in under_way:
            path = path_of.pop(future.key)
            try:
                outcome, found = future.result()
            except distributed.KilledWorker:
                found, outcome = (
                    None,
                    AudioError(f"{path}: every worker that tried it died. Does it need more memory than they have?"),
                )
            except (CancelledError, OSError) as error:
                raise KatydidError(
                    f"{address}: the cluster was lost. Finished work is kept; run again to go on."
                ) from error
            finish(path, outcome, found)
            future.release()
            submit(1)


def _score(
    path: Path, folder: Path, name: str, listening: Listening, readout: Readout
) -> tuple[Scores | AudioError, Columns | None]:
    try:
        scores = score_recording(path, _model(folder, name), listening=listening)
        return scores, detections_in(scores, readout)
    except AudioError as error:
        return error, None


@lru_cache(maxsize=1)
def _model(folder: Path, name: str) -> Model:
    model = open_model(folder)
    if model.name != name:
        raise KatydidError(f"{folder}: is another model on the cluster than here.")
    return model
