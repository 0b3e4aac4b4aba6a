"""Small results folders whose detections a test chooses, and verdicts on them."""

import json
import urllib.request
from pathlib import Path

import pandas as pd
from helpers import tones, write_audio

import raven_katydid

RATE, LENGTH_S = 192_000, 4


def results_of(folder, calls, *, with_audio=False, **columns):
    """`calls` are (site/night, class, begin, end). The nights are in May 2024, each 2 °C warmer than the last."""
    found = pd.DataFrame(calls, columns=["file", "label", "begin_s", "end_s"])
    recordings = []
    for seed, (name, own) in enumerate(found.groupby("file")):
        site, night = name.split("/")
        path = folder / "audio" / f"{name}.wav"
        recordings.append((str(path), site, f"2024-05-{int(night):02}T22:00:00", LENGTH_S, RATE, 10 + 2 * int(night)))
        if with_audio:
            write_audio(path, tones(LENGTH_S, own[["begin_s", "end_s"]].values, RATE, 40_000, seed), RATE)
    (out := folder / "results").mkdir(exist_ok=True)
    names = ["file", "site", "start", "analysed_s", "sample_rate", "temperature_c"]
    pd.DataFrame(recordings, columns=names).to_csv(out / "recordings.csv", index=False)
    found["file"] = [str(folder / "audio" / f"{name}.wav") for name in found.file]
    usual = {"low_hz": 38_000, "high_hz": 42_000, "score": 0.99 - found.index / 1000}
    found.assign(**usual | columns).to_csv(out / "detections.csv", index=False)
    return out


def give_verdicts(results, verdicts, path=None):
    """One for each detection in turn, as if typed in Raven."""
    found = raven_katydid.read_results(results).detections.iloc[: len(verdicts)]
    table = found[["file", "channel", "begin_s", "end_s", "low_hz", "high_hz", "label", "score"]]
    table = table.assign(
        file_start_s=1000 * pd.factorize(found.file)[0], Verdict=verdicts, **{"Detection ID": found.id}
    )
    raven_katydid.write_annotations(table, path := path or Path(results, "verdicts.selections.txt"), overwrite=True)
    return path


def fetch(address, body=None, **headers):
    """The status and content of a request to a server that the test has started."""
    request = urllib.request.Request(address, None if body is None else json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()
