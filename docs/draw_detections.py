"""Draws the README's picture from a finished demo: python docs/draw_detections.py DEMO"""

import sys
from pathlib import Path

import soundfile
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import raven_katydid

SECONDS = 14

demo = Path(sys.argv[1])
samples, rate = soundfile.read(demo / "audio/new/night-01.wav", frames=SECONDS * 96_000)
figure = Figure(figsize=(10, 3), layout="constrained")
axes = figure.add_subplot(xlabel="Seconds", ylabel="kHz")
axes.specgram(samples, NFFT=512, Fs=rate, noverlap=256, cmap="gray_r", vmin=-98, vmax=-62)
for row in raven_katydid.read_annotations(demo / "detections/night-01.wav.selections.txt").itertuples():
    size = row.end_s - row.begin_s, row.high_hz - row.low_hz
    axes.add_patch(Rectangle((row.begin_s, row.low_hz), *size, fill=False, color="#d1603d"))
    axes.text(row.begin_s, row.high_hz + 700, f"{row.label}: {row.score:.2f}", size=8, color="#a8401f", clip_on=True)
axes.set(xlim=(0, SECONDS), ylim=(0, rate / 2))
axes.yaxis.set_major_formatter(lambda hertz, _: f"{hertz / 1000:.0f}")
figure.savefig(Path(__file__).with_name("detections.jpg"), dpi=110)
