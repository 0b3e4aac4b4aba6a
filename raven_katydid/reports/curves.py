"""How the loss fell during training."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def plot_losses(history: Mapping[str, Sequence[float | None]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Epoch", ylabel="Binary cross-entropy")
    for key, name in [("loss", "Training, augmented"), ("val_loss", "Validation")]:
        losses = np.array(history[key], float)
        if np.isfinite(losses).any():
            axes.plot(np.arange(len(losses)) + 1, losses, marker=".", label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)
