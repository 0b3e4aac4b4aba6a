"""A segment before and after each augmentation."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from raven_katydid.atomic import atomic_file
from raven_katydid.audio.front_end import FrontEnd

_RANGE_DB = 80


def plot_preview(rows: Mapping[str, Mapping[str, NDArray[np.float32]]], front_end: FrontEnd, path: Path) -> None:
    """Each row holds named dB spectrograms, the original first. A row's pictures share one scale."""
    columns = max(map(len, rows.values()))
    figure = Figure(figsize=(2.3 * columns + 1, 2.5 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), columns, sharex=True, sharey=True, squeeze=False)
    extent = (0, front_end.segment_s, front_end.low_hz / 1000, front_end.high_hz / 1000)
    for row, (title, pictures) in zip(grid, rows.items(), strict=True):
        top_db = next(iter(pictures.values())).max()
        for axes, (name, picture) in zip(row, pictures.items(), strict=False):
            drawn = axes.imshow(
                picture, "magma", origin="lower", aspect="auto", extent=extent, vmin=top_db - _RANGE_DB, vmax=top_db
            )
            axes.set_title(name, size=10)
        for axes in row[len(pictures) :]:
            axes.set_visible(False)
        row[0].set_ylabel(f"{title}\nkHz", parse_math=False)
        figure.colorbar(drawn, ax=row, label="dB", pad=0.01)
    figure.supxlabel("Time (s)", size=10)
    with atomic_file(path) as partial:
        figure.savefig(partial, dpi=100)
