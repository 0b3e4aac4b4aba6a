"""AudioMoth's triggered files, which leave out the time in which nothing set the recorder off.

In its place stands a block of 512 bytes. Its first 32 samples are 1 or -1, for the bits of the number of such blocks
that were silent, and the rest are 0. Raven plays the file as it is, without the pauses.
"""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_BLOCK, _BITS = 256, 32
_BLOCKS_AT_ONCE = 1 << 13
_TRIGGERED_NAME = re.compile(r"\d{8}_\d{6}T\b")
_TRIGGERED_COMMENT = re.compile(r"AudioMoth.*(threshold|trigger)", re.IGNORECASE | re.DOTALL)


def may_be_triggered(path: Path, comment: str) -> bool:
    return bool(_TRIGGERED_NAME.search(path.stem) or _TRIGGERED_COMMENT.search(comment))


def find_pauses(path: Path, audio_at: int) -> NDArray[np.int64]:
    """For each pause, the sample of the file at which it falls and the samples that are missing there."""
    pauses, first = [np.empty((0, 2), np.int64)], -(audio_at // 2)
    with path.open("rb") as file:  # blocks are counted from the start of the file, and not of its audio
        while len(content := file.read(2 * _BLOCK * _BLOCKS_AT_ONCE)) >= 2 * _BLOCK:
            blocks = np.frombuffer(content, "<i2", len(content) // (2 * _BLOCK) * _BLOCK).reshape(-1, _BLOCK)
            rows = np.flatnonzero((np.abs(blocks[:, 0]) == 1) & (blocks[:, -1] == 0))
            rows = rows[(np.abs(blocks[rows, :_BITS]) == 1).all(axis=1) & ~blocks[rows, _BITS:].any(axis=1)]
            counts = (blocks[rows, :_BITS] == 1) @ (1 << np.arange(_BITS, dtype=np.int64))
            pauses.append(np.column_stack([first + _BLOCK * rows, _BLOCK * (counts - 1)])[counts > 1])
            first += blocks.size
    return np.concatenate(pauses)
