"""Every command and its Python function, on a small simulated study and on one ten times the size."""

import os
import sys

from common import arguments, fresh, ours, timed, trained

from raven_katydid.simulation.study import simulate_study

CALL = """
import sys, time, raven_katydid
function = raven_katydid.{name}
started = time.perf_counter()
function({arguments})
print(time.perf_counter() - started)
"""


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


def steps(audio, model, out):
    """Each command's arguments and options."""
    project, found = out / "project", out / "found"
    return [
        ("init", [project], {"focal": audio / "focal", "field": audio / "field", "fully_annotated": True}),
        ("audit", [project], {}),
        ("prepare", [project], {}),
        ("train", [project], {"epochs": 1}),
        ("experiment", [project, audio / "new"], {"scenario": "augmented", "seeds": 1, "epochs": 1}),
        ("detect", [model, audio / "archive"], {"out": found, "threshold": 0.3}),
        ("merge", [found], {"combine": True}),
        ("evaluate", [model, audio / "new"], {"out": out / "report"}),
        ("calibrate", [model, audio / "new"], {"out": out / "calibrated"}),
        ("review", [found], {"out": out / "review", "clips": True}),
        ("activity", [found], {"out": out / "activity"}),
        ("sample", [audio / "archive"], {"out": out / "sample"}),
        ("convert", [audio / "field"], {"to": "csv", "out": out / "calls.csv"}),
        ("export", [model], {"to": "raven", "out": out / "bundle"}),
        ("verify", [out / "bundle"], {}),
    ]


def as_command(name, positional, options):
    flags = [[f"--{key.replace('_', '-')}", *[value] * (value is not True)] for key, value in options.items()]
    run = ours(name, *positional, *(part for flag in flags for part in flag))
    return f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB"


def as_function(name, positional, options):
    """Without the time to import it."""
    plain = {key: str(value) if isinstance(value, os.PathLike) else value for key, value in options.items()}
    run = timed(sys.executable, "-c", CALL.format(name=name, arguments=f"*{[*map(str, positional)]}, **{plain}"))
    return f"{float(run.lines[-1][1]):.1f} s"


if __name__ == "__main__":
    work, _ = arguments(__doc__, ["all"])
    model, cells = trained(work, "stream"), {}
    for times in (1, 10):
        for way in (as_command, as_function):
            for name, *call in steps(inputs(work, times), model, fresh(work / "out")):
                cells.setdefault(name, []).append(way(name, *call))
    for name, row in cells.items():
        print(f"| `{name}` | {' | '.join(row)} |")
