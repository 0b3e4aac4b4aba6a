"""Timing whole commands, and the simulated inputs that several benchmarks share."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from raven_katydid.simulation.study import simulate_study

SPECIES = 31  # with bats, the paper's 32 classes
PAPER_BAND = "[audio]\nsample_rate = 96000\nlow_hz = 6800\nhigh_hz = 47400\n"


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_mb: float
    """Resident memory, with that of all child processes."""
    output: str


def arguments(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("work", type=Path, help="a folder for inputs and models, which later runs reuse")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    return options.work.absolute(), options.only or parts


def timed(*command, env=None):
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=output, env=os.environ | (env or {}))
        while process.poll() is None:
            try:
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
                process.wait(0.2)
            except (psutil.Error, subprocess.TimeoutExpired):
                pass
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if "Traceback" in text or "Error: " in text:
        sys.exit(f"{command} failed:\n{text[-3000:]}")
    return Timed(seconds, peak / 1e6, text)


def ours(*command):
    """The installed command, from start to exit."""
    return timed(shutil.which("raven-katydid", path=Path(sys.executable).parent), *command)


def koogu(*command, onednn=None):
    """One task of koogu_side.py, which times itself so that its start-up does not count."""
    env = {"TF_USE_LEGACY_KERAS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
    env |= {} if onednn is None else {"TF_ENABLE_ONEDNN_OPTS": str(onednn)}
    done = timed(sys.executable, Path(__file__).with_name("koogu_side.py"), *command, env=env)
    return json.loads(done.output.rpartition("RESULT ")[2].splitlines()[0]) | {"peak_mb": done.peak_mb}


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def project(folder, sources, recipe="default", training=""):
    """A project with the paper's rate and band, which is what Koogu is given."""
    folder.mkdir(exist_ok=True)
    tables = "".join(
        f'[[source]]\nkind = "{kind}"\npath = {json.dumps(str(path))}\n{more}\n' for kind, path, more in sources
    )
    (folder / "project.toml").write_text(f'recipe = "{recipe}"\n{tables}{PAPER_BAND}[training]\n{training}\n')
    return folder


def study(work):
    if not (work / "study").exists():
        simulate_study(work / "study", species_count=SPECIES, field_recordings=12, new_recordings=4, seed=1)
    return work / "study"


def trained(work, network):
    """The quasi-DenseNet gets only a few steps: its weights do not change its speed."""
    folder = work / network
    if not (folder / "model").exists():
        sources = [("focal", study(work) / "focal", ""), ("field", study(work) / "field", "fully_annotated = true")]
        size = (
            "segments_per_epoch = 16000"
            if network == "stream"
            else "segments_per_epoch = 32\nbatch_size = 4\nvalidation_share = 0"
        )
        ours("train", project(folder, sources, training=size), "--network", network, "--epochs", 1)
    return folder / "model"
