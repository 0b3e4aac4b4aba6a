"""What the latest call of `detect` set out to do, for whoever sums it up or reads it."""

import json
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.atomic import write_text
from raven_katydid.errors import KatydidError, UsageError

RESULTS_FORMAT = 2
JOURNAL_FOLDER = "journal"
_PLAN_FILE = "latest-plan.json"


@dataclass(frozen=True)
class Plan:
    model: str
    classes: list[str]
    settings: list[str]
    """Recordings that were done with any of these may be counted together."""
    recordings: list[str]
    """The paths that it was given, less copies."""
    shows_absence: bool = True
    """Not so for the best matches of a search, or for the types in a sample."""
    matching: str | None = None
    """The rule that suits these detections, if their detector is known."""

    def save(self, out: Path) -> None:
        write_text(out / JOURNAL_FOLDER / _PLAN_FILE, json.dumps({"format": RESULTS_FORMAT} | vars(self)))

    @classmethod
    def load(cls, out: Path) -> "Plan | None":
        path = out / JOURNAL_FOLDER / _PLAN_FILE
        try:
            written = json.loads(path.read_bytes())
            refuse_newer(written.pop("format"), path)
            return cls(**written)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise UsageError(f"{path}: is damaged. Run `detect` again, which writes it anew.") from error


def refuse_newer(version: int, path: Path) -> None:
    if version > RESULTS_FORMAT:
        raise KatydidError(f"{path}: was written by a newer raven-katydid. Please upgrade.")
