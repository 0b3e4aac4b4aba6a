"""Runs every command where TensorFlow is not installed.

python without_tensorflow.py FOLDER [PACKAGE_TO_HIDE...]
"""

# ruff: noqa: E402

import os
import sys
from importlib.util import find_spec
from pathlib import Path

sys.modules.update(dict.fromkeys(sys.argv[2:]))

from helpers import annotated, run, small_model
from reviewing import fetch

import raven_katydid
from model_bundle import raven
from model_bundle.description import BundleClass, Description
from raven_katydid.cli import main

WORKING = """\
init study --focal audio
audit study
prepare study --to koogu --out clips
detect model audio --out found --shard 1/1
merge found
evaluate model audio --out report
calibrate model audio
review found --out reviewed
activity found --out activity
sample audio --out drawn
search audio audio --out matches
discover audio --out types
convert audio --to csv --measure --out all.csv
""".splitlines()
REFUSED = """\
demo demo
train study
experiment study
prepare study --preview
export model --to raven --out bundle
verify foreign
detect foreign audio --out foreign-found
""".splitlines()

assert not find_spec("tensorflow") and not find_spec("koogu")
os.chdir(sys.argv[1])
os.environ["RAVEN_KATYDID_CACHE"] = "cache"
small_model(Path("model"))
for hour in range(3):  # at twice the model's sample rate
    annotated(Path(f"audio/20240301_2{hour}0000.wav"), [(1, 1.3, "c0"), (2.5, 2.8, "c1"), (4, 4.3, "c0")])
Path("foreign/variables").mkdir(parents=True)
Path("foreign/saved_model.pb").touch()
raven.write(Description("", 8000, 8000, (BundleClass("c0"),)), Path("foreign"))

for line in WORKING:
    result = run(*line.split())
    assert result.exit_code == 0, f"{line}\n{result.output}"
for line in REFUSED:
    result = run(*line.split())
    assert result.exit_code == 1 and "not installed: tensorflow" in result.stderr, f"{line}\n{result.output}"
assert not any(map(os.path.exists, ["demo", "bundle", "study/experiment"]))
assert len(raven_katydid.read_results("found").detections)
with raven_katydid.browse("found", no_open=True) as page:
    assert fetch(page.address)[0] == 200
assert {line.split()[0] for line in WORKING + REFUSED} == main.commands.keys() - {"browse"}
