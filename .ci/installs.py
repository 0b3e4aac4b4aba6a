"""Installs the committed code into clean environments outside the checkout, and runs the demo from each.

python .ci/installs.py OLDEST_PYTHON NEWEST_PYTHON

Each Python installs from a built wheel and from a git URL. The oldest one's wheel gets the lowest version of every
dependency that pyproject.toml allows. One more environment gets only what Windows on ARM would, so no TensorFlow.
First, every dependency must have a wheel for each of `PLATFORMS`. All that takes uv, which is installed here.
"""

import os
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
WINDOWS_ON_ARM = "aarch64-pc-windows-msvc"
PLATFORMS = {  # the oldest and newest Python, and whether it can train
    "x86_64-pc-windows-msvc": ("3.13", "3.14", True),
    WINDOWS_ON_ARM: ("3.13", "3.14", False),
    "aarch64-apple-darwin": ("3.13", "3.14", True),
    "x86_64-apple-darwin": ("3.13", "3.13", False),
    "x86_64-manylinux_2_28": ("3.13", "3.14", True),
    "aarch64-manylinux_2_28": ("3.13", "3.14", True),
}
OLDEST_MACOS = "14.0"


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


def installed_uv(folder):
    run(sys.executable, "-m", "pip", "install", "--target", "tools", "uv", folder=folder)
    return folder / "tools/bin/uv"


def resolved(uv, platform, version):
    os.environ["MACOSX_DEPLOYMENT_TARGET"] = OLDEST_MACOS
    options = ["--python-platform", platform, "--python-version", version, "--only-binary", ":all:"]
    return run(
        uv, "pip", "compile", "--quiet", "--no-header", "--no-annotate", *options, "pyproject.toml", folder=ROOT
    ).split()


def check_platforms(uv):
    for platform, (*versions, trains) in PLATFORMS.items():
        for version in versions:
            if any(one.startswith("tensorflow==") for one in resolved(uv, platform, version)) != trains:
                sys.exit(f"The markers are wrong about TensorFlow for {platform} and Python {version}")
        print(platform, *versions, "with" if trains else "without", "TensorFlow", flush=True)


def try_without_tensorflow(python, wheel, uv):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(python, "-m", "venv", "--without-pip", "venv", folder=folder)
        inside = folder / "venv/bin/python"
        version = run(inside, "--version", folder=folder).split()[1]
        packages = resolved(uv, WINDOWS_ON_ARM, version)
        run(uv, "pip", "install", "--python", inside, "--no-deps", wheel, *packages, folder=folder)
        run(inside, ROOT / "tests/without_tensorflow.py", folder, folder=folder)
        print("Python", version, "without TensorFlow: every command works, or says what is missing", flush=True)


def try_install(python, source, uv, *, lowest):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(python, "-m", "venv", "venv", folder=folder)
        inside, command = folder / "venv/bin/python", folder / "venv/bin/raven-katydid"
        if lowest:
            options = ["--resolution", "lowest-direct", "--only-binary", ":all:", "-r", ROOT / "pyproject.toml"]
            run(uv, "pip", "install", "--python", inside, *options, folder=folder)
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
        wheel, uv = built_wheel(Path(built)), installed_uv(Path(built))
        check_platforms(uv)
        try_without_tensorflow(newest, wheel, uv)
        for python in (oldest, newest):
            try_install(python, wheel, uv, lowest=python == oldest)
            try_install(python, f"git+{(Path(built) / 'clone').as_uri()}", uv, lowest=False)
