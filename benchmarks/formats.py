"""`detect` on the same ten minutes of 48 kHz audio in each format, by CPU time, which a busy machine changes least."""

import argparse
import tempfile
import time
from pathlib import Path

import av
import numpy as np

import raven_katydid

RATE, DURATION_S, REPEATS = 48_000, 600, 3
CODECS = {"flac": "flac", "wav": "pcm_s16le", "mp3": "libmp3lame", "m4a": "aac", "wv": "wavpack"}


def write(path, codec):
    """Noise, with a tone in every other second."""
    random, tone = np.random.default_rng(0), np.sin(2 * np.pi * 9000 * np.arange(RATE) / RATE)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, RATE, layout="mono", bit_rate=192_000)
        for second in range(DURATION_S):
            samples = random.normal(0, 300, RATE) + 5000 * tone * (second % 2)
            frame = av.AudioFrame.from_ndarray(samples.astype(np.int16)[np.newaxis], layout="mono")
            frame.sample_rate = RATE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def cpu_s(model, path):
    path.touch()  # or its length would be remembered from the last run
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        failures = raven_katydid.detect(model, path, out=out).failures
        assert not failures
        return time.process_time() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the demo's, for example")
    model, seconds = parser.parse_args().model, {}
    with tempfile.TemporaryDirectory() as work:
        for suffix, codec in CODECS.items():
            write(path := Path(work, f"a.{suffix}"), codec)
            seconds[suffix] = min(cpu_s(model, path) for _ in range(REPEATS))
            print(f"{suffix}: {seconds[suffix]:.2f} CPU s, {seconds['flac'] / seconds[suffix]:.2f} of FLAC's speed")
