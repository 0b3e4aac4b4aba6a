"""Audio is analysed whole, or the file is named."""

import io
from pathlib import Path, PurePosixPath

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import edit, recording, run, tones, with_chunk, write_audio

import raven_katydid
from raven_katydid.annotations.playback import Playback
from raven_katydid.audio.clock import Clock
from raven_katydid.audio.metadata import parse_metadata
from raven_katydid.audio.recording import Recording

RATE = 48_000
CODECS = {"mp3": "libmp3lame", "ipod": "aac", "adts": "aac", "wv": "wavpack", "flac": "flac", "ogg": "libopus"}
CODECS |= {"asf": "wmav2", "mov": "alac", "wav": "libmp3lame"}


class Pipe(io.BytesIO):
    """An encoder cannot go back to write the length."""

    def seekable(self):
        return False


def encoded(samples, kind, *, streamed=False, rate=RATE):
    file = Pipe() if streamed else io.BytesIO()
    with av.open(file, "w", format=kind) as container:
        stream = container.add_stream(CODECS[kind], rate, layout="mono")
        if kind == "mp3":  # a variable bit rate, from which no length can be guessed
            stream.codec_context.qscale, stream.codec_context.global_quality = True, 2 * 118
        elif kind == "asf":
            stream.codec_context.bit_rate = 128_000
        frame = av.AudioFrame.from_ndarray((samples * 32767).astype(np.int16)[np.newaxis], layout="mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode()])
    content = file.getvalue()
    if kind == "flac" and streamed:  # the length, as an encoder leaves it that could not go back
        content = content[:21] + bytes([content[21] & 0xF0, 0, 0, 0, 0]) + content[26:]
    return content


def song(duration_s=15):
    """Loud noise and then quiet, with a tone from 12 to 13 s."""
    samples = tones(duration_s, [(12, 13)], RATE)
    samples[:RATE] *= 200
    return samples


def write_vorbis(path):
    """In pieces, as the encoder takes each onto its stack, which is small on Windows."""
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for piece in np.split(song(), 15):
            file.write(piece)
    return path


def read(path):
    with Recording(path) as source:
        return np.hstack(list(source.blocks()))[0], source


@pytest.mark.parametrize(
    ("name", "kind", "streamed"),
    [
        ("a.mp3", "mp3", True),
        ("a.mp3", "mp3", False),
        ("a.wav", "mp3", True),
        ("a.m4a", "ipod", False),
        ("a.aac", "adts", True),
        ("a.wv", "wv", False),
        ("a.flac", "flac", True),
        ("a.opus", "ogg", False),
        ("a.wma", "asf", False),
        ("a.m4a", "mov", False),
        ("a.wav", "wav", False),
    ],
)
def test_compressed_audio_is_read_whole_and_from_any_point(tmp_path, name, kind, streamed):
    (tmp_path / name).write_bytes(encoded(song(), kind, streamed=streamed))
    samples, source = read(tmp_path / name)
    slack = 0 if kind in ("wv", "flac", "mov") else 0.06
    assert (len(samples) / RATE, source.info.duration_s) == pytest.approx((15, 15), abs=slack) and not source.faults
    assert np.flatnonzero(samples[2 * RATE :] > 0.2)[0] / RATE == pytest.approx(10, abs=0.05)
    with Recording(tmp_path / name) as again:
        for begin_s in (11.9, 12.5, 0.25, 0.9):
            part = again.excerpt(begin_s, begin_s + 0.25)[0]
            assert np.abs(part - samples[round(begin_s * RATE) :][: RATE // 4]).max() < 0.02


def test_vorbis_is_read_from_any_point(tmp_path):
    samples, _ = read(write_vorbis(tmp_path / "a.ogg"))
    with Recording(tmp_path / "a.ogg") as again:
        np.testing.assert_allclose(again.excerpt(11.9, 12.1)[0], samples[round(11.9 * RATE) :][: RATE // 5], atol=1e-4)


@pytest.mark.parametrize(("name", "kind"), [("a.mp3", "mp3"), ("a.ogg", "vorbis")])
def test_two_files_joined_are_both_read(tmp_path, name, kind):
    halves = [encoded(song(), kind) if kind == "mp3" else write_vorbis(tmp_path / name).read_bytes() for _ in "ab"]
    (tmp_path / name).write_bytes(b"".join(halves))
    samples, source = read(tmp_path / name)
    assert (len(samples) / RATE, source.info.duration_s) == pytest.approx((30, 30), abs=0.2) and not source.faults


def test_what_cannot_be_read_to_its_end_is_named(tmp_path):
    mp3, wav = encoded(song(), "mp3"), write_audio(tmp_path / "a.wav", song(), RATE).read_bytes()
    wv, flac = encoded(song(), "wv"), encoded(song(), "flac", streamed=True)
    for name, content, fault in [
        ("cut.wv", wv[: len(wv) // 2], "truncated"),
        ("holed.flac", flac[:200_000] + bytes(50_000) + flac[250_000:], "damaged"),
        ("cut.mp3", mp3[: len(mp3) // 2], "truncated"),
        ("rates.mp3", mp3 + encoded(song(), "mp3", rate=32_000), "changes its sample rate"),
        ("joined.wav", wav + wav, "second WAV"),
    ]:
        (tmp_path / name).write_bytes(content)
        assert fault in " ".join(read(tmp_path / name)[1].faults)


def test_makers_own_formats_are_named_with_how_to_convert_them(small, season):
    (season / "x.m4a").write_bytes(encoded(song(2), "ipod"))
    for name in ("x.w4v", "y.WAC", "z.m4a"):
        (season / name).write_bytes(bytes(range(256)) * 40)
    result = run("detect", small, "ar", "--out", "d")
    assert result.exit_code == 1 and result.stderr.count("convert it to WAV with Wildlife") == 2
    assert "z.m4a: cannot be read" in result.stderr and Path("d/x.m4a.selections.txt").exists()


@pytest.fixture
def triggered(season):
    """Four seconds, with a minute left out after the first."""
    samples = soundfile.read(recording(season / "plain.wav", 0), dtype="int16")[0]
    at, blocks = 31 * 256 - 22, 60 * 8000 // 256 + 1
    samples[at : at + 256] = np.r_[[1 if blocks >> bit & 1 else -1 for bit in range(32)], np.zeros(224)]
    write_audio(season / "plain.wav", samples, 8000)
    return write_audio(Path("moth/20230403_215930T.WAV"), samples, 8000)


def test_a_triggered_file_has_true_times_and_effort_and_a_table_as_raven_plays_it(small, triggered):
    plain = raven_katydid.read_annotations(*raven_katydid.detect(small, "ar/plain.wav", out="p").tables.values())
    (table,) = raven_katydid.detect(small, triggered, out="d", combine=True).tables.values()
    last, results = plain.begin_s.iloc[-1], raven_katydid.read_results("d")
    assert raven_katydid.read_annotations(table).begin_s.iloc[-1] == pytest.approx(last) and last > 1
    assert results.recordings.analysed_s[0] == pytest.approx(64)
    assert (results.detections.time.iloc[-1] - pd.Timestamp("2023-04-03 22:00:30")).total_seconds() == pytest.approx(
        last, abs=1e-3
    )
    hourly = raven_katydid.activity("d", out="a").hourly
    assert hourly.recorded_s.tolist() == pytest.approx([30, 34] * 2) and hourly.calling_s.sum() < 4

    edit(table, "\tc0\t", "\tfrog\t")
    assert raven_katydid.read_results("d").detections.begin_s.tolist() == results.detections.begin_s.tolist()
    assert raven_katydid.read_annotations(raven_katydid.review("d", out="r").table).end_s.max() <= 4


def test_a_detection_across_pauses_is_cut_and_its_slivers_dropped():
    playback = Playback(pauses_s=np.array([[1.0, 10], [1.2, 20]]))
    whole = {"begin_s": np.array([0.5]), "end_s": np.array([1.3]), "low_hz": np.ones(1), "high_hz": np.ones(1)}
    true = playback.to_true(playback.cut_at_pauses(whole))
    assert np.allclose([true["begin_s"], true["end_s"]], [[0.5, 11], [1, 11.2]])
    assert np.allclose(playback.to_played(true)["end_s"], [1, 1.2])


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("S20230403T211000.250000+1000_E20230403T221000.250000+1000_-27.5+153.0", "2023-04-03T21:10:00.250000+10:00"),
        ("5421.230403211000", "2023-04-03T21:10:00"),
        ("pond 2023-04-03_21-10-00", "2023-04-03T21:10:00"),
        ("20230403_211000.2", "2023-04-03T21:10:00"),
    ],
)
def test_more_recorders_names_give_the_start(name, start):
    assert Clock().start(PurePosixPath(f"/a/{name}.wav"), None).isoformat() == start


def test_broadcast_wav_gives_the_start_unless_the_name_does(tmp_path):
    chunk = bytes(320) + b"2023:04:0321-10-00" + bytes(264)
    for name, start in [("ZOOM0001.WAV", "2023-04-03 21:10:00"), ("20200101_000000.wav", "None")]:
        assert str(read(with_chunk(write_audio(tmp_path / name, tones(1)), b"bext", chunk))[1].metadata.start) == start


def test_an_audiomoths_comment_may_have_milliseconds():
    said = parse_metadata({}, "Recorded at 21:10:00.250 03/04/2023 (UTC-5) by AudioMoth 24E1", RATE)
    assert said.start.isoformat() == "2023-04-03T21:10:00.250000-05:00"
