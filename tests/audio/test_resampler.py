import numpy as np
import pytest
import soxr

from raven_katydid.audio import resampler


@pytest.mark.parametrize("length", [3, 30_011])
@pytest.mark.parametrize(
    "rates", [(384_000, 96_000), (250_000, 96_000), (44_100, 96_000), (44_101, 8000), (8000, 8000)]
)
def test_without_soxr_the_band_that_models_hear_is_the_same(rates, length, monkeypatch):
    monkeypatch.setattr(resampler, "soxr", None)
    time_s = np.arange(length) / rates[0]
    # The last must be shut out, where the rate falls.
    pitches_hz = np.array([0.05, 0.45, 0.51 if rates[0] > rates[1] else 0.2]) * min(rates)
    samples = (np.sin(2 * np.pi * np.outer(pitches_hz, time_s)) * np.hanning(length)).astype(np.float32)
    blocks = np.split(samples, [1, 1, 5000], axis=1)
    changed = np.hstack(list(resampler.resampled_blocks(blocks, *rates)))
    expected = soxr.resample(samples.T, *rates).T
    assert changed.shape == expected.shape
    assert length == 3 or np.abs(changed - expected).max() < 2e-3
