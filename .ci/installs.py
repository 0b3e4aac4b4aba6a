"""Installs the committed code into clean environments outside the checkout, and runs the demo from each.

python .ci/installs.py OLDEST_PYTHON NEWEST_PYTHON

Each Python installs from a built wheel and from a git URL. The oldest one's wheel gets the lowest version of every
dependency that pyproject.toml allows, which takes uv.
"""

import re
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOISE = re.compile(
    r"tensorflow|absl|onednn|cuda|Warning\b(?!: )|\w+Warning|Traceback|\x1b|\r|^[EWI]\d{4} ", re.I | re.M
)
HELP_S = 0.3


def run(*command, folder):
    done = subprocess.run(list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout.decode()}")
    return done.stdout.decode()


def built_wheel(folder):
    run("git", "clone", ROOT, "clone", folder=folder)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone", folder=folder)
    (wheel,) = folder.glob("*.whl")
    tracked = run("git", "ls-files", "raven_katydid", "model_bundle", folder=folder / "clone").split()
    if missing := set(tracked) - set(zipfile.ZipFile(wheel).namelist()):
        sys.exit(f"The wheel lacks {sorted(missing)}")
    return wheel


def try_install(python, source, *, lowest):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(python, "-m", "venv", "venv", folder=folder)
        inside, command = folder / "venv/bin/python", folder / "venv/bin/raven-katydid"
        if lowest:
            run(inside, "-m", "pip", "install", "uv", folder=folder)
            options = ["--resolution", "lowest-direct", "--only-binary", ":all:", "-r", ROOT / "pyproject.toml"]
            run(inside, "-m", "uv", "pip", "install", *options, folder=folder)
        run(inside, "-m", "pip", "install", "--no-compile", source, folder=folder)
        printed = run(command, "demo", "demo", folder=folder)
        if NOISE.search(printed):
            sys.exit(f"The demo's output is not clean:\n{printed}")
        help_s = min(timed(command, "--help", folder=folder) for _ in range(5))
        if help_s > HELP_S:
            sys.exit(f"--help took {help_s:.2f} s")
        print(run(inside, "--version", folder=folder).strip(), source, "(lowest)" * lowest, f"--help {help_s:.2f} s")
        print(*printed.splitlines()[-2:], sep="\n", flush=True)


def timed(*command, folder):
    started = time.perf_counter()
    run(*command, folder=folder)
    return time.perf_counter() - started


if __name__ == "__main__":
    oldest, newest = sys.argv[1:]
    with tempfile.TemporaryDirectory() as built:
        wheel = built_wheel(Path(built))
        for python in (oldest, newest):
            try_install(python, wheel, lowest=python == oldest)
            try_install(python, f"git+{(Path(built) / 'clone').as_uri()}", lowest=False)
