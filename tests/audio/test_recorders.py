"""Files as recorders leave them."""

import struct
from datetime import datetime
from pathlib import PurePosixPath

import numpy as np
import pytest
import soundfile
from helpers import tones, with_chunk, write_audio

from raven_katydid import KatydidError
from raven_katydid.audio.clock import Clock, time_zone
from raven_katydid.audio.metadata import parse_metadata
from raven_katydid.audio.recording import Recording


def samples_of(path):
    with Recording(path) as recording:
        return np.hstack(list(recording.blocks())), recording


@pytest.mark.parametrize("declared", [0, 3200])
def test_a_header_that_was_never_finalised_hides_no_audio(tmp_path, declared):
    path = write_audio(tmp_path / "a.wav", tones(5, [(0, 5)]))
    expected, _ = samples_of(path)
    content = bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", 36 + declared), struct.pack("<I", declared)
    path.write_bytes(content)
    found, recording = samples_of(path)
    assert np.array_equal(found, expected) and recording.was_unfinished and path.read_bytes() == content


@pytest.mark.parametrize(
    ("kind", "subtype"), [("RF64", "PCM_16"), ("W64", "PCM_16"), ("WAVEX", "PCM_24"), ("AIFF", "PCM_16")]
)
def test_other_containers_are_read_and_their_truncation_noticed(tmp_path, kind, subtype):
    soundfile.write(tmp_path / "a.wav", tones(4), 16_000, subtype, format=kind)
    samples, recording = samples_of(tmp_path / "a.wav")
    assert np.abs(samples[0] - tones(4)).max() < 1e-4 and not recording.faults
    content = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(content[: len(content) // 2])
    recording = samples_of(tmp_path / "a.wav")[1]
    assert "truncated" in recording.faults[0] and recording.declared_s == pytest.approx(4, abs=0.02)


def test_guano_gives_start_temperature_site_and_time_expansion(tmp_path):
    guano = (
        b"GUANO|Version: 1.0\nTimestamp: 2021-06-01 21:30:00-4:00\nTemperature Ext: 24.5\nSite Name: Gap 3\nTE: 10\n"
    )
    _, recording = samples_of(with_chunk(write_audio(tmp_path / "a.wav", tones(1)), b"guan", guano))
    said = recording.metadata
    assert (said.start.isoformat(), said.temperature_c, said.site) == ("2021-06-01T21:30:00-04:00", 24.5, "Gap 3")
    assert (recording.info.sample_rate, recording.info.duration_s) == (160_000, 0.1)


def test_wildlife_acoustics_chunk_gives_time_expansion():
    chunk = struct.pack("<HIH", 0x0F, 2, 10) + struct.pack("<HI", 5, 19) + b"2015-07-18 04:08:07"
    said = parse_metadata({b"wamd": chunk}, "", 38_400)
    assert (said.time_expansion, said.start) == (10, datetime(2015, 7, 18, 4, 8, 7))


@pytest.mark.parametrize(("zone", "offset"), [("UTC", "+00:00"), ("UTC+1", "+01:00"), ("UTC-3:30", "-03:30")])
def test_an_audiomoths_comment_gives_start_and_temperature(zone, offset):
    said = parse_metadata(
        {}, f"Recorded at 19:31:30 03/09/2024 ({zone}) by AudioMoth 24E1 and temperature was -1.5C.", 48_000
    )
    assert (said.start.isoformat(), said.temperature_c) == (f"2024-09-03T19:31:30{offset}", -1.5)


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("S4A03895_20190522_234500", "2019-05-22T23:45:00-05:00"),
        ("SM2_0+1_20190522$234500", "2019-05-22T23:45:00-05:00"),
        ("SwiftOne_20220101_020000_+0100", "2022-01-01T02:00:00+01:00"),
        ("S01_20220101_020000(+0100)", "2022-01-01T02:00:00+01:00"),
        ("S01_20220101_020000Z", "2022-01-01T02:00:00+00:00"),
        ("20240903_193130T", "2024-09-03T19:31:30-05:00"),
        ("5E886074", "2020-04-04T10:24:52+00:00"),
        ("rec_20241399_000000", None),
        ("track 12", None),
    ],
)
def test_the_start_is_read_from_recorders_file_names(name, start):
    found = Clock(time_zone("America/Panama")).start(PurePosixPath(f"/a/{name}.wav"), None)
    assert (found and found.isoformat()) == start


def test_a_pattern_may_span_folders_and_a_wrong_one_or_a_wrong_zone_is_refused():
    assert Clock(None, "%Y-%m-%d/x%Hh%M").start(PurePosixPath("/a/2024-05-06/x21h30.wav"), None) == datetime(
        2024, 5, 6, 21, 30
    )
    with pytest.raises(KatydidError, match="year, day and hour"):
        Clock(None, "%H%M")
    with pytest.raises(KatydidError, match="not a time zone"):
        time_zone("Panama City")
