"""Every command and its Python function, on a small simulated study and on one ten times the size.

`browse.py` times `browse`, and `review_round.py` times `demo`.
"""

import os
import sys

from common import arguments, fresh, ours, timed, trained

from raven_katydid import read_annotations, write_annotations
from raven_katydid.simulation.study import simulate_study

CALL = """
import time, raven_katydid
function, positional = raven_katydid.{name}, [{positional}]
started = time.perf_counter()
function(*positional, **{options})
print(time.perf_counter() - started)
"""
ONLY_FUNCTIONS = ("read_results", "read_annotations", "write_annotations")


class FrameOf(str):
    """An argument that is the annotations at this path."""

    def __repr__(self):
        return f"raven_katydid.read_annotations({str(self)!r})"


def inputs(work, times):
    """Of 2 species, 3 minutes in the field and 3 to test on, and an archive of 30 minutes, each `times` over."""
    folder = work / f"sweep-{times}"
    if not folder.exists():
        simulate_study(folder, species_count=2 * times, field_recordings=6 * times, new_recordings=6 * times)
        for number in range(60 * times):
            night, hour = divmod(number // 2, 24)
            path = folder / f"archive/site{number % 2}/202403{night + 1:02}_{hour:02}0000.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            os.link(folder / f"new/night-{number % (6 * times) + 1:02}.wav", path)
    return folder


def training(audio, model, out):
    """Like each part, it gives names with their arguments and options."""
    project = out / "project"
    yield "init", [project], {"focal": audio / "focal", "field": audio / "field", "fully_annotated": True}
    yield "audit", [project], {}
    yield "prepare", [project], {}
    yield "train", [project], {"epochs": 1}
    yield "experiment", [project, audio / "new"], {"scenario": "augmented", "seeds": 1, "epochs": 1}


def archives(audio, model, out):
    found, table = out / "found", out / "review/review.selections.txt"
    yield "detect", [model, audio / "archive"], {"out": found, "threshold": 0.3}
    yield "merge", [found], {"combine": True}
    yield "read_results", [found], {}
    yield "review", [found], {"out": table.parent, "clips": True}
    yield "activity", [found], {"out": out / "activity"}
    picked = read_annotations(table)
    verdicts = ["confirmed" if row % 3 else "false" for row in range(len(picked))]
    write_annotations(picked.assign(Verdict=verdicts), table, overwrite=True)
    yield "activity with verdicts", [found], {"out": out / "reviewed", "verdicts": table}
    yield "sample", [audio / "archive"], {"out": out / "sample"}


def searching(audio, model, out):
    yield "search", [audio / "new/night-01.Table.1.selections.txt", audio / "archive"], {"out": out / "matches"}
    yield "discover", [audio / "archive"], {"out": out / "types"}


def tables(audio, model, out):
    yield "evaluate", [model, audio / "new"], {"out": out / "report"}
    yield "calibrate", [model, audio / "new"], {"out": out / "calibrated"}
    yield "convert", [audio / "field"], {"to": "csv", "out": out / "calls.csv"}
    yield "read_annotations", [audio / "field"], {}
    yield "write_annotations", [FrameOf(audio / "field"), out / "written.csv"], {"to": "csv"}


def bundles(audio, model, out):
    yield "export", [model], {"to": "raven", "out": out / "bundle"}
    yield "verify", [out / "bundle"], {}


def as_command(name, positional, options):
    if name in ONLY_FUNCTIONS:
        return ""
    flags = [[f"--{key.replace('_', '-')}", *[value] * (value is not True)] for key, value in options.items()]
    run = ours(name, *positional, *(part for flag in flags for part in flag))
    return f"{run.seconds:.1f} s ({run.cpu_s:.1f} of CPU), {run.peak_mb:.0f} MB"


def as_function(name, positional, options):
    """Without the time to import it."""
    plain = {key: str(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
    given = ", ".join(repr(one if isinstance(one, FrameOf) else str(one)) for one in positional)
    run = timed(sys.executable, "-c", CALL.format(name=name, positional=given, options=plain))
    return f"{float(run.lines[-1][1]):.2f} s"


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["training", "archives", "searching", "tables", "bundles"])
    model = trained(work, "stream")
    print("| | Small: command | function | Large: command | function |\n|---|---|---|---|---|")
    for part in parts:
        cells = {}
        for times in (1, 10):
            for way in (as_command, as_function):
                for name, *call in globals()[part](inputs(work, times), model, fresh(work / "out")):
                    cells.setdefault(name, []).append(way(name.split()[0], *call))
        for name, row in cells.items():
            print(f"| {name} | {' | '.join(row)} |", flush=True)
