import runpy
import sys

import numpy as np
import pytest

from raven_katydid.audio import fourier

ROWS = np.random.default_rng(0).normal(size=(3, 50)).astype(np.float32)
SPECTRA = np.fft.rfft(ROWS)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("rfft", (ROWS,)),
        ("rfft", (ROWS, 64)),
        ("rfft_parts", (ROWS,)),
        ("irfft", (SPECTRA, 50)),
        ("irfft", (SPECTRA, 51)),
        ("ifft", (SPECTRA, 50)),
        ("quick_size", (1001,)),
    ],
)
def test_without_ducc_the_transforms_are_the_same(name, arguments, monkeypatch):
    expected = np.asarray(getattr(fourier, name)(*arguments))
    monkeypatch.setitem(sys.modules, "ducc0", None)
    np.testing.assert_allclose(runpy.run_path(fourier.__file__)[name](*arguments), expected, atol=1e-5, strict=True)
