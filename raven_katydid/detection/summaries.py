"""Files about a whole run, streamed from its journal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from raven_katydid.annotations.frame import complete
from raven_katydid.annotations.headers import MODEL_HEADER
from raven_katydid.annotations.writing import render_raven
from raven_katydid.detection.journal import Journal
from raven_katydid.errors import KatydidError
from raven_katydid.files import atomic_file, encode, file_digest

Record = dict[str, Any]


@dataclass
class Totals:
    detections: Counter[str] = field(default_factory=Counter)
    not_analysed: Counter[str] = field(default_factory=Counter)
    """For each class, the recordings whose sample rate is too low to hold it."""


def totals(records: Iterable[Record]) -> Totals:
    result = Totals()
    for record in (record for record in records if "detections" in record):
        result.detections.update(record["detections"]["label"])
        result.not_analysed.update(record["classes_not_analysed"])
    return result


def combined_table(records: Iterable[Record], model: str) -> Iterator[str]:
    """All recordings end to end, each taking up its length whether or not it has detections."""
    yield render_raven(complete({"begin_s": [], MODEL_HEADER: model})).text
    clock_s, count = Fraction(), 0
    for record in (record for record in records if "detections" in record):
        facts = {"file": record["audio"], "file_start_s": float(clock_s), MODEL_HEADER: model}
        columns = complete(record["detections"] | facts)
        yield render_raven(columns, first_number=count + 1).text.partition("\n")[2]
        count += len(columns["file"])
        clock_s += Fraction(round(record["analysed_s"] * record["sample_rate"]), record["sample_rate"])


def write_summary(journal: Journal, name: str, pieces: Iterable[str]) -> None:
    path = journal.out / name
    if journal.state(name) == "theirs":
        raise KatydidError(f"{path}: was edited, or is not from this program, so it is kept. Move it to get a new one.")
    with atomic_file(path) as partial:
        with partial.open("wb") as file:
            file.writelines(map(encode, pieces))
        if (found := file_digest(partial)) != getattr(journal.entries.get(name), "digest", None):
            journal.append_digest(name, found, {})
