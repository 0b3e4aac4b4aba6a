"""Draws the README's picture: python docs/draw_detections.py RECORDING TABLE BEGIN_S END_S"""

import sys
from pathlib import Path

import soundfile
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import raven_katydid

samples, rate = soundfile.read(sys.argv[1])
shown_s = tuple(map(float, sys.argv[3:5]))
figure = Figure(figsize=(10, 3.2), layout="constrained")
axes = figure.add_subplot(xlabel="Seconds", ylabel="kHz")
*_, picture = axes.specgram(samples, NFFT=512, Fs=rate, noverlap=384, cmap="gray_r")
usual_db = float(picture.get_array()[-170:].mean())
picture.set_clim(usual_db, usual_db + 40)
for number, (label, rows) in enumerate(raven_katydid.read_annotations(sys.argv[2]).groupby("label")):
    rows = rows[(rows.end_s > shown_s[0]) & (rows.begin_s < shown_s[1])]
    for at, row in enumerate(rows.itertuples()):
        size, name = (row.end_s - row.begin_s, row.high_hz - row.low_hz), None if at else label
        axes.add_patch(Rectangle((row.begin_s, row.low_hz), *size, fill=False, color=f"C{number + 1}", label=name))
axes.set(xlim=shown_s, ylim=(0, min(rate / 2, 120_000)))
axes.yaxis.set_major_formatter(lambda hertz, _: f"{hertz / 1000:.0f}")
axes.legend(loc="upper right")
figure.savefig(Path(__file__).with_name("detections.jpg"), dpi=110)
