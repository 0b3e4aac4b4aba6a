import numpy as np
import pytest
from helpers import front_end, tones, write_audio
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from raven_katydid.audio.filters import convolve_valid, filter_blocks, highpass_taps, lowpass_taps
from raven_katydid.audio.finding import find_recordings
from raven_katydid.audio.front_end import power
from raven_katydid.audio.recording import Recording
from raven_katydid.audio.resampling import read_at_rate
from raven_katydid.audio.windows import overlapping_windows
from raven_katydid.errors import AudioError


def test_the_papers_settings_give_the_papers_spectrogram():
    made = front_end(per_segment=True)
    assert (made.segment, made.advance, made.window, made.hop) == (76_800, 19_200, 480, 240)
    assert (made.first_bin, made.bins, made.frames, made.highpass_hz) == (34, 204, 319, 6900)


@given(rate=st.integers(8000, 500_000))
def test_segment_and_advance_are_whole_numbers_of_hops_at_any_rate(rate):
    made = front_end(rate, 400, 0.45 * rate)
    assert made.segment % made.advance == made.advance % (16 * made.hop) == 0
    assert made.advance_s == pytest.approx(0.2, rel=0.03)


def test_power_is_scipys_one_sided_density():
    samples = tones(0.8, [(0.2, 0.4)], 96_000, 20_000).astype(np.float32)
    _, _, expected = signal.spectrogram(samples, 96_000, np.hanning(480), noverlap=240, detrend=False)
    np.testing.assert_allclose(power(samples, front_end()).T, expected[34:238], rtol=0.02, atol=1e-14)


def test_the_fir_in_blocks_is_the_butterworth_run_both_ways():
    samples = np.random.default_rng(0).normal(size=(1, 9000)).astype(np.float32)
    filtered = np.hstack(list(filter_blocks(np.split(samples, [100, 130, 5000], axis=1), highpass_taps(6900, 96_000))))
    expected = signal.sosfiltfilt(signal.butter(12, 6900, "highpass", fs=96_000, output="sos"), samples)
    assert filtered.shape == samples.shape
    np.testing.assert_allclose(filtered[:, 400:-400], expected[:, 400:-400], atol=1e-4)


@pytest.mark.parametrize(("pitch_hz", "gain_db"), [(10_000, 0), (44_000, 0), (47_400, 0), (49_000, None)])
def test_resampling_leaves_no_mark_in_the_band_and_no_alias(tmp_path, pitch_hz, gain_db):
    time_s = np.arange(600_000) / 250_000
    path = write_audio(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * pitch_hz * time_s), 250_000, "FLOAT")
    with Recording(path) as recording:
        samples = np.hstack(list(read_at_rate(recording, 96_000, flat_to_hz=47_400)))[0]
    assert len(samples) == 230_400
    expected = 0 if gain_db is None else 0.5 * np.sin(2 * np.pi * pitch_hz * np.arange(230_400) / 96_000)
    assert np.abs(samples - expected)[2000:-2000].max() < 1e-3


@pytest.mark.parametrize("rate", [96_001, 100_000, 192_000, 312_500, 384_000])
@pytest.mark.parametrize("length", [1, 700, 1_234_567])
def test_a_steep_reduction_keeps_each_channels_sound_and_length(tmp_path, rate, length):
    def sound(count, sample_rate):
        return 0.5 * np.sin(2 * np.pi * np.outer(np.arange(count) / sample_rate, [5000, 47_000]))

    with Recording(write_audio(tmp_path / "a.wav", sound(length, rate), rate, "FLOAT")) as recording:
        samples = np.hstack([np.empty((2, 0)), *read_at_rate(recording, 96_000, flat_to_hz=47_400)]).T
    assert len(samples) == pytest.approx(length * 96_000 / rate, abs=0.75)
    np.testing.assert_allclose(samples[300:-300], sound(len(samples), 96_000)[300:-300], atol=1e-3)


def test_the_low_pass_is_scipys_kaiser_design():
    count, beta = signal.kaiserord(80, 1200 / 96_000)
    expected = signal.firwin(count | 1, 48_000, window=("kaiser", beta), fs=192_000)
    np.testing.assert_allclose(lowpass_taps(47_400, 48_600, 192_000), expected, atol=1e-7)


@given(sizes=st.lists(st.integers(0, 30), min_size=1, max_size=6), step=st.integers(1, 7), extra=st.integers(0, 7))
def test_windows_do_not_depend_on_how_the_stream_was_cut(sizes, step, extra):
    whole = np.arange(sum(sizes))[np.newaxis]
    windows = list(overlapping_windows(np.split(whole, np.cumsum(sizes)[:-1], axis=1), step + extra, step))
    assert [first for first, _ in windows] == list(range(0, step * len(windows), step))
    assert all(np.array_equal(window, whole[:, first : first + step + extra]) for first, window in windows)
    assert windows[-1][0] + windows[-1][1].shape[1] == whole.size


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_a_truncated_recording_gives_what_is_there_and_says_so(tmp_path, suffix):
    path = write_audio(tmp_path / f"a{suffix}", tones(60, [(0, 60)]))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with Recording(path) as recording:
        assert 44 < sum(block.shape[1] for block in recording.blocks()) / 16_000 <= 45.1
    assert "truncated" in recording.faults[0]


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"text" * 99, "format not recognised")])
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(AudioError, match=f"a.wav.*{cause}"):
        Recording(tmp_path / "a.wav")


def test_recordings_are_found_in_any_letter_case_but_not_hidden_ones(tmp_path):
    for name in ["r10.Wav", "r2.FLAC", "._r2.wav", "notes.txt", "$Recycle.Bin/r1.wav", "lost+found/r3.wav"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in find_recordings(tmp_path)] == ["r2.FLAC", "r10.Wav"]


@given(st.integers(1, 3000), st.sampled_from([0, 1, 200, 1023, 1024, 5000, 300_000]))
def test_convolving_in_pieces_is_plain_convolution(length, more):
    random = np.random.default_rng(length)
    samples, taps = random.standard_normal((2, length + more), np.float32), random.standard_normal(length, np.float32)
    expected = signal.fftconvolve(samples, taps[np.newaxis], "valid", axes=1)
    np.testing.assert_allclose(convolve_valid(samples, taps), expected, atol=1e-3)
