"""Any program's CSV of events, and which of their rows count as annotations."""

import numpy as np
import pytest
from helpers import USUAL, run, tones, write, write_audio

from raven_katydid import KatydidError, read_annotations

PLACE = ["file", "begin_s", "end_s", "label"]
BAND = ["low_hz", "high_hz"]
MARK = "Unreviewed Detection By"


@pytest.fixture
def read(tmp_path):
    return lambda text, name="events.csv", **options: read_annotations(write(tmp_path / name, text), **options)


def rows(frame, columns=PLACE):
    return frame[columns].values.tolist()


@pytest.mark.parametrize("label", ["biguttulus×brunneus", "螽斯", "Кузнечик", "Tettigonia ♂"])  # noqa: RUF001
def test_labels_in_any_script_are_read_as_written(read, label):
    assert read(f"{USUAL}|Species\n1|Spectrogram 1|1|1|2|3|4|{label}\n", "a.txt").label.tolist() == [label]


@pytest.mark.parametrize(
    "header",
    [
        "filename,begin_time,end_time,label",
        "Audiofilename,Starttime,Endtime,Q",
        "recording,start_time_seconds,end_time_seconds,tags",
        "audioFile,startTime,stopTime,className",
        "sound.files,start,end,species",
        "wav_path,onset_s,offset_s,event_label",
        "FILE,CALLSTART,CALLEND,TAXON",
        "archivo,t_min,t_max,especie",
        "file,begin_s,end_s,label",
        "filename,begin_s,end_s,label",
        "path,buzz start (s),buzz end (s),call type",
    ],
)
def test_roles_are_found_by_the_words_of_any_header(read, header):
    assert rows(read(f"{header}\na.wav,0.5,0.7,x\nb.wav,0.5,0.9,y\n")) == [
        ["a.wav", 0.5, 0.7, "x"],
        ["b.wav", 0.5, 0.9, "y"],
    ]


def test_a_column_of_recordings_is_never_the_label_and_blank_labels_are_counted(read, caplog):
    assert rows(read("id,Audiofilename,Starttime,Endtime\n1,a.wav,10,50\n")) == [["a.wav", 10, 50, ""]]
    assert "unlabelled selections" in caplog.text
    assert "events.csv (1)" in caplog.text


def test_a_raven_table_may_name_its_recordings_in_a_column_of_its_own(read):
    assert rows(read(f"{USUAL}|sound.files\n1|Spectrogram 1|1|1|2|3|4|b.wav\n", "a.txt")) == [["b.wav", 1, 2, ""]]
    text = f"{USUAL}|Like\n1|Spectrogram 1|1|1|2|3|4|b.wav\n"
    assert rows(read(text, "a.txt", columns=["recording=none"])) == [["a", 1, 2, ""]]


def test_of_a_name_and_a_path_the_path_is_taken(read):
    assert read("file_name,file_path,start,end\na.wav,s1/a.wav,1,2\n").file.tolist() == ["s1/a.wav"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start_date,start_time,start_s,end_s", "2024-05-01,22:00:01,1,2.5"),
        ("onset_sample,offset_sample,onset_s,offset_s", "48000,120000,1,2.5"),
        ("start_time,end_time,start,end", "1714600801,1714600802.5,1,2.5"),
        ("start_ms,end_ms", "1000,2500"),
        ("start_ms,end_ms", '"1,000","2,500"'),
        ("offset,duration,file_duration", "1,1.5,60"),
        ("start,duration (ms)", "1,1500"),
        ("clip_start,start,end,start_freq,end_freq", "0,1,2.5,900,400"),
    ],
)
def test_times_are_seconds_into_the_recording(read, header, cells):
    assert rows(read(f"{header},label\n{cells},x\n"), ["begin_s", "end_s"]) == [[1, 2.5]]


@pytest.mark.parametrize(
    "band",
    [
        "bottom.freq,top.freq\n1,2,2.2,8.6",
        "bottom.freq,top.freq\n1,2,2200,8600",
        "fminKHz,fmaxKHz\n1,2,2.2,8.6",
        "low_frequency_hertz,high_frequency_hertz\n1,2,2200,8600",
        "min_f,max_f\n1,2,2200,8600",
    ],
)
def test_bands_are_read_in_their_units(read, band):
    assert rows(read(f"start,end,{band}\n"), BAND) == [[2200, 8600]]


def test_small_frequencies_without_a_unit_are_asked_about(read):
    text = "start,end,fmin,fmax\n1,2,20,45\n"
    with pytest.raises(KatydidError, match='--column "high=fmax:kHz"'):
        read(text)
    assert rows(read(text, columns=["high=fmax:kHz"]), BAND) == [[20_000, 45_000]]
    assert rows(read(text, columns=["high=fmax:Hz"]), BAND) == [[20, 45]]


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("call_start,bout_start,end\n1,0,2\n", "begin=call_start", ["events", 1, 2, ""]),
        ("start,end,one,two\n1,2,a.wav,b.wav\n", "recording=one", ["a.wav", 1, 2, ""]),
    ],
)
def test_a_tie_is_asked_about_and_column_settles_it(read, text, option, expected):
    with pytest.raises(KatydidError, match=f'cannot tell.*\n.*--column "{option}"'):
        read(text)
    assert rows(read(text, columns=[option])) == [expected]


def test_column_names_the_roles_of_headers_in_any_language(tmp_path):
    table = write(tmp_path / "t.csv", "Datei;Anfang;Dauer;Art;Wer;Güte;Kanal\na;1,5;500;x;me;0,9;2\n")
    assert "--column begin=NAME" in run("convert", table, "--to", "csv", "--out", tmp_path / "o.csv").stderr
    named = ["recording=Datei", "begin=anfang", "duration=Dauer:ms", "label=Art", "score=Güte", "channel=Kanal"]
    options = [f"--column={one}" for one in (*named, "low=Unten")]
    result = run("convert", table, "--to", "csv", "--out", tmp_path / "o.csv", *options)
    assert (tmp_path / "o.csv").read_text().splitlines()[1] == "a,2,1.5,2.0,,,x,0.9,500,me"
    assert "no table has (1):\n  Unten" in result.stderr
    assert "ROLE=NAME" in run("convert", table, "--to", "csv", "--out", tmp_path / "o.csv", "--column=x").stderr


@pytest.mark.parametrize(
    "text",
    [
        "file,start_time,duration\na.wav,2024-05-01T22:00:00,60\n",
        "file,site,start,duration_s,analysed_s\na.wav,A,,60,60\n",
        "file,time,length\na.wav,,60\n",
        "The start and end of each night are in UTC\n",
    ],
)
def test_lists_of_recordings_and_notes_are_not_tables(tmp_path, caplog, text):
    write_audio(tmp_path / "a.wav", tones(1))
    write(tmp_path / "a.csv", text)
    assert read_annotations(tmp_path).empty
    assert "not tables (1)" in caplog.text


def test_a_row_of_totals_is_not_a_selection(read):
    assert read("file,start,end\na.wav,1,2\nb.wav,3,4\nTotal,4,6\n").file.tolist() == ["a.wav", "b.wav"]


def test_a_bad_time_among_good_ones_is_an_error(read):
    with pytest.raises(KatydidError, match=r'line 2, column "start": "soon" is not a number'):
        read("start,end\nsoon,2\n3,4\n")


def test_kaleidoscopes_label_is_the_manual_id_or_else_the_automatic_one(read):
    header = "FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MATCH RATIO,MANUAL ID"
    frame = read(f"{header}\n,a.wav,0,0,5,PIPPIP,0.5,\n,b.wav,0,0,5,PIPPIP,1,PIPPYG\n")
    assert rows(frame, ["label", "score", MARK]) == [["PIPPIP", 0.5, "Kaleidoscope"], ["PIPPYG", 1, ""]]


def test_birdnets_kaleidoscope_csv_has_scores(read):
    header = "INDIR,FOLDER,IN FILE,OFFSET,DURATION,scientific_name,common_name,confidence"
    frame = read(f"{header}\n/old,in,a.wav,0,3,S s,Sweep,0.9\n/old,in,b.wav,0,3,S s,Sweep,0.1\n")
    assert rows(frame, ["label", "score", MARK]) == [["Sweep", 0.9, "BirdNET"], ["Sweep", 0.1, "BirdNET"]]


def test_birdnets_audacity_labels_have_scores(read):
    frame = read('0.0|3.0|G a_Cricket|0.8115\n"3.0"|"6.0"|"G a_Cricket"|"0.7"\n', "a.BirdNET.results.txt")
    assert rows(frame, ["file", "label", "score"]) == [["a", "G a_Cricket", 0.8115], ["a", "G a_Cricket", 0.7]]


def test_batdetect2s_csv_is_of_detections(read):
    frame = read("id,det_prob,start_time,end_time,high_freq,low_freq,class,class_prob\n0,0.9,1,2,6e4,4e4,Pip,0.8\n")
    assert rows(frame, ["label", "score", "low_hz", MARK]) == [["Pip", 0.8, 40_000, "BatDetect2"]]


def test_a_persons_confidence_does_not_make_a_table_birdnets(read):
    frame = read(f"{USUAL}|Common Name|Confidence\n1|Spectrogram 1|1|1|2|3|4|Wren|high\n")
    assert MARK not in frame
    assert np.isnan(frame.score[0])
