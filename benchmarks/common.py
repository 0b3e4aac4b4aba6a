"""Timing whole commands, and the simulated inputs that several benchmarks share."""

import argparse
import compileall
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import soundfile
import soxr

import raven_katydid
from raven_katydid.simulation.study import simulate_study

SPECIES = 31  # with bats, the paper's 32 classes
PAPER_BAND = "[audio]\nsample_rate = 96000\nlow_hz = 6800\nhigh_hz = 47400\n"


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_mb: float
    """Resident memory, with that of all child processes."""
    lines: list[tuple[float, str]]
    """Its output, with the time of each line."""
    cpu_s: float
    """Windows does not tell it, and gives 0."""


def arguments(description, parts, *, needs_data=False, seeds=None):
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument("data", type=Path, help="the public data that docs/benchmarks.md lists")
    parser.add_argument("work", type=Path, help="a folder for inputs and models, which later runs reuse")
    parser.add_argument("--only", choices=parts, action="append")
    if seeds:
        parser.add_argument("--seeds", type=int, default=seeds)
    options = parser.parse_args()
    compileall.compile_dir(Path(raven_katydid.__file__).parent, quiet=1)  # as installing it does
    options.work.mkdir(parents=True, exist_ok=True)
    data = [options.data.absolute()] if needs_data else []
    return options.work.absolute(), options.only or parts, *data, *([options.seeds] if seeds else [])


def timed(*command, env=None):
    started, cpu_before_s, peak, lines = time.perf_counter(), _childrens_cpu_s(), 0, []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = psutil.Popen(list(map(str, command)), env=os.environ | (env or {}), **pipes)
    reader = threading.Thread(target=lambda: lines.extend((time.perf_counter(), line) for line in process.stdout))
    reader.start()
    looks, children = itertools.count(1), []
    while reader.is_alive():
        with suppress(psutil.Error):
            # Finding them reads every process on the machine, which takes time from the one being timed.
            children = children if next(looks) % 5 else process.children(recursive=True)
            peak = max(peak, sum(one.memory_info().rss for one in [process, *children]))
        reader.join(0.2)
    if process.wait():
        sys.exit(f"{command} failed:\n{''.join(line for _, line in lines[-30:])}")
    return Timed(time.perf_counter() - started, peak / 1e6, lines, _childrens_cpu_s() - cpu_before_s)


def _childrens_cpu_s():
    return os.times().children_user + os.times().children_system


def ours(*command):
    """The installed command, from start to exit."""
    return timed(shutil.which("raven-katydid", path=Path(sys.executable).parent), *command)


def koogu(*command, onednn=None):
    """One task of koogu_side.py, which times itself so that its start-up does not count."""
    env = {"TF_USE_LEGACY_KERAS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
    env |= {} if onednn is None else {"TF_ENABLE_ONEDNN_OPTS": str(onednn)}
    done = timed(sys.executable, Path(__file__).with_name("koogu_side.py"), *command, env=env)
    return json.loads(next(line for _, line in done.lines if "RESULT " in line).partition("RESULT ")[2]) | {
        "peak_mb": done.peak_mb
    }


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples))))


def mixed(path, noise_path, out, random, *, rms_db):
    """A recording plus a random stretch of noise, at the level that `rms_db` gives for the recording's own."""
    (samples, rate), (noise, noise_rate) = (soundfile.read(one, always_2d=True) for one in (path, noise_path))
    noise = soxr.resample(noise.mean(axis=1), noise_rate, rate)
    noise = np.resize(np.roll(noise, random.integers(len(noise))), len(samples))
    gain = 10 ** (rms_db(20 * np.log10(rms(samples))) / 20) / rms(noise)
    out.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(out, samples.mean(axis=1) + gain * noise, rate, "FLOAT")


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
