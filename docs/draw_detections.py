"""Draws the README's picture: python docs/draw_detections.py MATCHES DETECTIONS

MATCHES is `search` of `soundscapes` with the one box in Borneo_Night_01. DETECTIONS is `detect` on
`tadarida/validation`, by a model of `tadarida/train`. Every detection that scores 0.5 is drawn.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import raven_katydid

PANELS = [
    ("Found from one example, in a Bornean night", "Borneo_Night_04", (13.8, 19.4), (0, 22)),
    ("Found by a trained model, on a French roadside", "Car370293_20160629_234230_871", (0.85, 2.1), (20, 100)),
]

figure = Figure(figsize=(11, 2.9), layout="constrained")
for axes, folder, (title, name, shown_s, shown_khz) in zip(figure.subplots(1, 2), sys.argv[1:], PANELS, strict=True):
    found = raven_katydid.read_results(folder).detections
    found = found[found.file.str.contains(name) & (found.score >= 0.5)]
    samples, rate = soundfile.read(found.file.iloc[0])
    *_, picture = axes.specgram(samples, NFFT=512, Fs=rate, noverlap=384, cmap="gray_r")
    usual_db = float(np.ma.median(picture.get_array()))
    picture.set_clim(usual_db - 3, usual_db + 35)
    for row in found.itertuples():
        size = row.end_s - row.begin_s, row.high_hz - row.low_hz
        axes.add_patch(Rectangle((row.begin_s, row.low_hz), *size, fill=False, color="C1", linewidth=1.5))
    axes.set(title=title, xlabel="Seconds", ylabel="kHz", xlim=shown_s, ylim=np.multiply(shown_khz, 1000))
    axes.yaxis.set_major_formatter(lambda hertz, _: f"{hertz / 1000:.0f}")
figure.savefig(Path(__file__).with_name("detections.jpg"), dpi=120)
