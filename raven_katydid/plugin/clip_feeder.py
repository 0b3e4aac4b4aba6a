"""A feeder over Koogu's prepared clips that keeps the soft and all-zero labels that Koogu's own discards."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from koogu.data.tf_transformations import Audio2Spectral

from raven_katydid.audio.recording import Samples
from raven_katydid.dataset.koogu_clips import ClipFile, open_clip_files, read_class_list
from raven_katydid.errors import UsageError
from raven_katydid.files import StrPath, absolute
from raven_katydid.networks.spectrogram import Tensor
from raven_katydid.plugin.chains import Chain, Step
from raven_katydid.plugin.feeder import Feeder


class ClipFeeder(Feeder):
    """Takes the place of Koogu's `SpectralDataFeeder`.

    Validation gets whole recordings, and never a class's last one. `steps` are the augmentations.
    """

    def __init__(
        self,
        data_dir: StrPath,
        fs: int,
        spec_settings: Mapping[str, Any],
        *,
        validation_split: float | None = None,
        random_state_seed: int = 0,
        steps: Sequence[Step] = (),
    ) -> None:
        folder = absolute(data_dir)
        names = read_class_list(folder)
        self._scratch = tempfile.TemporaryDirectory(prefix="raven-katydid-")
        files = [file.unpacked(Path(self._scratch.name, str(n))) for n, file in enumerate(open_clip_files(folder))]
        if files[0].sample_rate != fs:
            raise UsageError(f"{folder}: holds clips at {files[0].sample_rate} Hz, not {fs}.")
        held_out = _held_out(files, validation_split or 0, random_state_seed)
        training, validation = (
            _Clips([file for n, file in enumerate(files) if (n in held_out) == side], files[0].length, len(names))
            for side in (False, True)
        )
        self._spectrogram = Audio2Spectral(fs, dict(spec_settings))
        shape = self._spectrogram(np.zeros((1, training.length), np.float32)).shape[1:]
        super().__init__(
            training, validation, names, list(shape), chains={"field": Chain(steps)}, seed=random_state_seed
        )

    def spectrogram(self, clips: Tensor) -> Tensor:
        return self._spectrogram(clips)


class _Clips:
    def __init__(self, files: Sequence[ClipFile], length: int, class_count: int) -> None:
        self.files, self.length = files, length
        self.labels = np.concatenate([np.empty((0, class_count), np.float32), *(file.labels for file in files)])
        self.kinds = np.full(len(self.labels), "field")
        self._firsts = np.cumsum([0, *(len(file.labels) for file in files)])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, number: int) -> Samples:
        file = int(np.searchsorted(self._firsts, number, side="right")) - 1
        return self.files[file].clip(number - self._firsts[file])


def _held_out(files: Sequence[ClipFile], share: float, seed: int) -> set[int]:
    counts = np.array([np.count_nonzero(file.labels, axis=0) for file in files])
    sizes = np.array([len(file.labels) for file in files])
    held_out: list[int] = []
    for number in np.random.default_rng(seed).permutation(len(files)):
        if sizes[held_out].sum() >= share * sizes.sum():
            break
        if (counts[held_out].sum(axis=0) + counts[number] <= max(0.5, share) * counts.sum(axis=0)).all():
            held_out.append(int(number))
    return set(held_out)
