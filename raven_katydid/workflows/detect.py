"""`detect`: a model over recordings, giving a Raven table for each."""

import logging
from dataclasses import dataclass
from pathlib import Path

from raven_katydid.annotations.archive import counted, listing
from raven_katydid.annotations.headers import COMBINED_TABLE
from raven_katydid.audio.recording import find_recordings
from raven_katydid.cores import usable_cores
from raven_katydid.dataset.koogu_clips import write_class_list
from raven_katydid.detection.archive_run import ArchiveRun, RunSettings, table_names
from raven_katydid.detection.journal import Journal
from raven_katydid.detection.raw_scores import SCORES_FOLDER
from raven_katydid.detection.scanning import scan_recordings
from raven_katydid.detection.summaries import combined_table, totals, write_summary
from raven_katydid.errors import UsageError
from raven_katydid.files import Paths, StrPath, absolute, as_paths, common_folder, require_existing
from raven_katydid.model.scorer import Scorer
from raven_katydid.progress import track

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detected:
    out: Path
    tables: dict[Path, Path]
    """Each recording's table. A recording that could not be read has none."""
    detections: dict[str, int]
    """By class, in all of those tables."""
    analysed: int
    """Recordings scored by this call. The others were up to date, or failed."""
    analysed_s: float
    failures: list[str]


def detect(
    model: StrPath,
    audio: Paths,
    *,
    out: StrPath,
    threshold: float | None = None,
    scores: bool = False,
    combine: bool = False,
    workers: int | None = None,
) -> Detected:
    """Write `<recording>.selections.txt` under `out` for each recording in `audio`, mirroring its folders.

    `threshold` replaces every class's own. `scores` also keeps each segment's scores, and `combine` adds one
    table of all recordings. A recording that fails is listed in the result's `failures`, and the rest go on.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"The threshold must be between 0 and 1, not {threshold}.")
    if workers is not None and workers < 1:
        raise UsageError(f"There must be at least one worker, not {workers}.")
    inputs, out = as_paths(audio), absolute(out)
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out}: is a file. Give --out a folder.")
    recordings = recordings_in(inputs)
    scorer = Scorer(model)
    changes = {} if threshold is None else {"threshold": threshold}
    classes = tuple(one.model_copy(update=changes) for one in scorer.card.classes)
    settings = RunSettings(f"{scorer.card.network} {scorer.identity[:8]}", classes, scorer.card.front_end.advance_s)

    journal = Journal(out)
    run = ArchiveRun(journal, settings, table_names(recordings, common_folder(inputs)), scores)
    run.refuse_to_mix()
    to_score = [path for path in recordings if run.needs_scoring(path)]
    if scores:
        write_class_list(scorer.card.class_names, out / SCORES_FOLDER)
    size_of = {path: path.stat().st_size if path.exists() else 0 for path in to_score}
    with track("Detecting", sum(size_of.values())) as advance:
        scan_recordings(
            to_score,
            scorer,
            run.finish,
            workers=workers or usable_cores(),
            advance=lambda path, share: advance(share * size_of[path]),
        )

    done = {
        path: name
        for path, name in run.table_of.items()
        if (entry := journal.entries.get(name))
        and entry.digest
        and (entry.audio, entry.settings) == (str(path), run.identity)
    }
    summary = totals(journal.records(done.values()))
    if summary.not_analysed:
        unheard = [f"{name}, in {counted(count, 'recording')}" for name, count in summary.not_analysed.items()]
        log.warning(listing("Classes not analysed, as they call above what the sample rate can hold", unheard))
    if combine:
        write_summary(journal, COMBINED_TABLE, combined_table(journal.records(done.values()), settings.model))
    tables = {path: out / name for path, name in done.items()}
    return Detected(out, tables, dict(summary.detections), len(run.analysed_s), sum(run.analysed_s), run.failures)


def recordings_in(inputs: list[Path]) -> list[Path]:
    require_existing(inputs)
    found = [path for one in inputs for path in (find_recordings(one) if one.is_dir() else [one])]
    if not found:
        raise UsageError(f"{', '.join(map(str, inputs)) or 'The input'}: holds no audio files.")
    return list(dict.fromkeys(found))
