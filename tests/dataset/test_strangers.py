import numpy as np
import pytest
from helpers import front_end

from raven_katydid.audio.front_end import power
from raven_katydid.dataset.building import ClassSummary
from raven_katydid.dataset.invented import with_invented_call
from raven_katydid.dataset.strangers import stranger

TIME_S = np.arange(76_800) / 96_000
PULSES = np.float32(np.sin(2 * np.pi * 20_000 * TIME_S) * np.sin(2 * np.pi * 10 * TIME_S) ** 8)


def test_a_stranger_keeps_the_rhythm_and_takes_any_pitch_in_the_band_but_the_calls_own():
    heard, random = front_end(), np.random.default_rng(0)
    pitches_hz = []
    for _ in range(60):
        moved = power(stranger(PULSES, heard, random), heard)
        assert moved.sum(axis=1) == pytest.approx(power(PULSES, heard).sum(axis=1), rel=0.6, abs=1e-5)
        pitches_hz.append(heard.low_hz + heard.bin_hz * moved.sum(axis=0).argmax())
    assert min(pitches_hz) < 9_000 and max(pitches_hz) > 40_000
    assert not any(16_800 < pitch_hz < 23_800 for pitch_hz in pitches_hz)


def test_invented_calls_stand_well_above_their_background_all_over_the_band_and_pass_for_a_class_only_in_its_own():
    heard, random = front_end(), np.random.default_rng(0)
    background = 1e-3 * random.standard_normal(heard.segment, np.float32)
    level, pitches_hz, passed = power(background, heard).mean(), [], []
    cricket = ClassSummary("cricket", 9, 1, 0.02, 0.02, 0.02, low_hz=12_000, high_hz=25_000)
    for _ in range(60):
        samples, (could_pass,) = with_invented_call(background, [cricket], heard, random)
        loudest = power(samples, heard).max(axis=0)
        passed.append(could_pass)
        assert 20 < 10 * np.log10(loudest.max() / level) < 57
        pitches_hz.append(heard.low_hz + heard.bin_hz * loudest.argmax())
    assert min(pitches_hz) < 9_000 and max(pitches_hz) > 40_000
    # The background can move a rasp's loudest bin.
    assert np.mean(np.equal(passed, [12_000 <= pitch_hz <= 25_000 for pitch_hz in pitches_hz])) > 0.9


def test_a_band_that_the_call_fills_has_no_room_for_a_stranger():
    assert stranger(PULSES, front_end(low_hz=18_000, high_hz=22_000), np.random.default_rng(0)) is None
