"""One writer to a results folder at a time, or else the shards of one run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from raven_katydid.atomic import naming_on_failure
from raven_katydid.errors import UsageError
from raven_katydid.results.plan import JOURNAL_FOLDER

_GATE_WAIT_S = 120


@contextmanager
def writing_as(writer: str, out: Path) -> Iterator[None]:
    """The system frees a lock when its process dies, so a killed run never leaves the folder shut."""
    folder = out / JOURNAL_FOLDER / "locks"
    own = FileLock(folder / f"{writer}.lock", blocking=False)
    with naming_on_failure(out):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            # Behind one gate, or each of two that start together would refuse because of the other.
            with FileLock(folder / "gate", timeout=_GATE_WAIT_S):
                for path in folder.glob("*.lock"):
                    if path.stem.partition("-of-")[2] != writer.partition("-of-")[2]:
                        with FileLock(path, blocking=False):
                            pass
                own.acquire()
        except Timeout:
            raise UsageError(
                f"{out}: another run is writing there. Wait until it has finished, or choose another --out."
            ) from None
    try:
        yield
    finally:
        own.release()
