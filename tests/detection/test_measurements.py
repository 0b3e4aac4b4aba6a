"""Worked cases: sounds whose measurements are known without measuring."""

import numpy as np
import pandas as pd
import pytest
from helpers import USUAL, run, write, write_audio, write_table

from raven_katydid.annotations.frame import complete
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.tracks import Track
from raven_katydid.detection.measurements import band_in, measured

RATE = 48_000
TIME_S = np.arange(4 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(0, 0.01, len(TIME_S))


def tone(pitch_hz, begin_s=1.0, end_s=2.0, amplitude=0.1):
    return amplitude * np.sin(2 * np.pi * pitch_hz * TIME_S) * ((begin_s <= TIME_S) & (end_s > TIME_S))


def train(count, rate_hz, duty=0.5):
    return tone(8000, 1, 1 + count / rate_hz) * ((TIME_S - 1) * rate_hz % 1 < duty)


@pytest.fixture
def track_of(tmp_path):
    opened = []

    def make(samples):
        opened.append(Recording(write_audio(tmp_path / f"{len(opened)}.wav", samples, RATE, "FLOAT")))
        return Track(opened[-1], 1, len(samples))

    yield make
    for recording in opened:
        recording.close()


def of_box(track, begin_s=1.0, end_s=2.0, low_hz=6800, high_hz=9200):
    box = complete({"begin_s": [begin_s], "end_s": [end_s], "low_hz": low_hz, "high_hz": high_hz})
    return {name: values[0] for name, values in measured(track, box).items()}


@pytest.mark.parametrize("band_hz", [(6800, 9200), (np.nan, np.nan), (0, 24_000)])
def test_a_plain_tone_is_one_narrow_pulse_at_its_pitch(track_of, band_hz):
    found = of_box(track_of(tone(8000) + NOISE / 10), 1, 2, *band_hz)
    assert (found["duration_s"], found["pulses"]) == (1, 1) and np.isnan(found["pulse_rate_hz"])
    assert found["peak_hz"] == pytest.approx(8000, abs=5) and found["bandwidth_hz"] < 100


def test_the_ratio_to_noise_is_within_the_boxs_band(track_of):
    # The tone's power is 0.1² / 2, and the band holds a tenth of the noise's 0.01²: 500 times less.
    assert of_box(track_of(tone(8000) + NOISE))["snr_db"] == pytest.approx(27, abs=1)


def test_a_far_louder_sound_in_another_band_changes_nothing(track_of):
    alone, beside = (
        of_box(track_of(tone(8000, amplitude=0.01) + NOISE / 10 + more)) for more in (0, tone(3000, 0, 4, 0.9))
    )
    assert beside["peak_hz"] == alone["peak_hz"] and beside["snr_db"] == pytest.approx(alone["snr_db"], abs=1)


def test_an_even_sweep_has_nine_tenths_of_its_energy_in_nine_tenths_of_its_range(track_of):
    sweep = np.sin(2 * np.pi * (7000 * (TIME_S - 1) + 1000 * (TIME_S - 1) ** 2)) * (np.abs(TIME_S - 1.5) < 0.5)
    assert of_box(track_of(sweep / 2 + NOISE))["bandwidth_hz"] == pytest.approx(1800, rel=0.01)


@pytest.mark.parametrize(
    ("count", "rate_hz", "duty"), [(2, 20, 0.1), (7, 12.5, 0.5), (40, 200, 0.5), (250, 100, 0.7), (5, 2, 0.1)]
)
def test_a_train_has_its_number_and_rate_of_pulses(track_of, count, rate_hz, duty):
    found = of_box(track_of(train(count, rate_hz, duty) + NOISE), 1, 1 + (count - 1 + duty) / rate_hz)
    assert found["pulses"] == count and found["pulse_rate_hz"] == pytest.approx(rate_hz, rel=0.01)


def test_the_rate_of_chirps_is_that_of_the_pulses_within_them(track_of):
    found = of_box(track_of(train(100, 50) * ((TIME_S - 1) % 0.5 < 0.2) + NOISE), 1, 2.7)
    assert found["pulses"] == 40 and found["pulse_rate_hz"] == pytest.approx(50, rel=0.01)


@pytest.mark.parametrize(
    ("samples", "box", "known"),
    [
        (0 * NOISE, (1, 2), {"duration_s"}),
        (NOISE, (1, 1), {"duration_s"}),
        (NOISE, (5, 6), {"duration_s"}),
        (NOISE, (1, 2, 30_000, 40_000), {"duration_s"}),
        (tone(8000, 0, 4) + NOISE, (0, 4), {"duration_s", "peak_hz", "bandwidth_hz", "pulses"}),
    ],
)
def test_what_cannot_be_measured_is_blank(track_of, samples, box, known):
    assert {name for name, value in of_box(track_of(samples), *box).items() if not np.isnan(value)} == known


def test_a_calls_band_is_not_that_of_a_louder_chorus(track_of):
    low_hz, high_hz = band_in(track_of(tone(8000, 1, 1.1) + tone(3000, 0, 4, 0.8) + NOISE), 1, 1.1, 1000, 20_000)
    assert 7000 < low_hz < 8000 < high_hz < 9000


def test_convert_measures_any_table_and_keeps_what_it_had(tmp_path):
    write_audio(tmp_path / "in/a.wav", train(10, 25) + NOISE, RATE)
    write(tmp_path / "in/a.txt", f"{USUAL}|Peak Freq (Hz)|Species\n1|Spectrogram 1|1|1|1.38|7000|9000|8062.5|x\n")
    write_table(tmp_path / "in/lost.txt", [(1, 2, "y")])
    result = run("convert", tmp_path / "in", "--to", "csv", "--measure", "--out", tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv").set_index("label")
    assert result.exit_code == 1 and "lost.txt: no audio was found" in result.stderr
    assert table.loc["x", ["pulses", "Peak Freq (Hz)"]].tolist() == [10, 8062.5] and np.isnan(table.peak_hz["y"])

    for source, out in [("in/a.txt", "once.txt"), ("once.txt", "twice.txt")]:
        run(
            "convert",
            tmp_path / source,
            "--to",
            "raven",
            "--measure",
            "--audio",
            tmp_path / "in",
            "--out",
            tmp_path / out,
        )
    once = pd.read_csv(tmp_path / "once.txt", sep="\t").iloc[0]
    assert once[["Delta Time (s)", "Peak Freq (Hz)", "Pulse Rate (Hz)"]].tolist() == pytest.approx(
        [0.38, 8062.5, 25], rel=0.005
    )
    assert (tmp_path / "twice.txt").read_text() == (tmp_path / "once.txt").read_text()


def test_a_track_gives_the_same_samples_in_any_order_and_silence_outside(track_of):
    track, padded = track_of(NOISE), np.pad(NOISE, RATE).astype(np.float32)
    for first in np.cumsum(np.random.default_rng(0).integers(-3000, 6000, 150)).tolist():
        first = min(first - 9000, len(NOISE) + 20_000)
        assert np.array_equal(track.read(first, first + 2000), padded[RATE + first :][:2000])
