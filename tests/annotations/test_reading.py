"""One test for each kind of table that occurs in real archives."""

import numpy as np
import pytest
from helpers import USUAL, tones, write, write_audio

from raven_katydid import KatydidError, read_annotations
from raven_katydid.annotations.reading import read_table

BOX = ["begin_s", "end_s", "low_hz", "high_hz", "label"]


@pytest.fixture
def read(tmp_path):
    return lambda text, name="rec.Table.1.selections.txt", **options: read_annotations(
        write(tmp_path / name, text), **options
    )


def boxes(frame, columns=BOX):
    return frame[columns].round(6).values.tolist()


def test_columns_are_matched_by_name_in_any_order(read):
    frame = read("Species|High Freq (Hz)|End Time (s)|Begin Time (s)|Low Freq (Hz)\na|900|2|1|100\n")
    assert boxes(frame) == [[1, 2, 100, 900, "a"]]


def test_the_views_of_a_selection_become_one_row_with_all_their_measurements(read):
    frame = read(
        f"{USUAL}|Max Amp (U)|Peak Freq (Hz)|Leq (dB)|Species\n"
        "1|Selection Spectrum 1|1|||0|50|||-30|\n"
        "1|Waveform 1|1|1|2|0|22050|812|||a\n"
        "1|Spectrogram 1|1|1|2|100|900||440||\n"
        "2|Waveform 1|1|3|4|200|800|5|||b\n"
        "2|Selection Spectrum 1|1|0|9|0|50|||-40|b\n"
    )
    assert boxes(frame) == [[1, 2, 100, 900, "a"], [3, 4, 200, 800, "b"]]
    assert boxes(frame, ["Max Amp (U)", "Peak Freq (Hz)", "Leq (dB)"]) == [["812", "440", "-30"], ["5", "", "-40"]]


def test_a_waveform_only_table_is_read(read):
    assert boxes(read(f"{USUAL}|Tags\n1|Waveform 1|1|1|2|0|8000|a\n")) == [[1, 2, 0, 8000, "a"]]


def test_a_spectrum_row_alone_is_an_error_since_it_gives_no_box(read):
    with pytest.raises(KatydidError, match=r"line 2.*spectrum"):
        read(f"{USUAL}\n1|Selection Spectrum 1|1|1|2|0|50\n")


def test_boxes_stay_distinct_whatever_their_numbers(read):
    rows = [(7, 5), (0, 1), (7, 9), (7, 9)]
    views = "".join(f"{n}|{view} 1|1|{t}|{t + 1}|1|2\n" for n, t in rows for view in ("Waveform", "Spectrogram"))
    assert read(f"{USUAL}\n{views}").begin_s.tolist() == [5, 1, 9, 9]


def test_a_sequence_is_placed_by_file_offset_even_if_it_names_one_file(read):
    frame = read(f"{USUAL}|Begin File|File Offset (s)\n1|Spectrogram 1|1|12.00004|12.50005|1|2|b.wav|2.0000\n")
    assert boxes(frame, ["file", "begin_s", "end_s"]) == [["b.wav", 2, 2.50001]]


def test_begin_time_is_kept_where_file_offset_is_only_its_rounding(read):
    frame = read(f"{USUAL}|Begin File|File Offset (s)\n1|Spectrogram 1|1|1.169354927|2|1|2|a.wav|1.169\n")
    assert frame.begin_s[0] == 1.169354927


def test_without_begin_time_file_offset_and_delta_time_are_used(read):
    frame = read("Selection|End Time (s)|Begin File|Delta Time (s)|File Offset (s)\n1|115|a.wav|1.5|7\n")
    assert boxes(frame, ["begin_s", "end_s"]) == [[7, 8.5]]


def test_end_minus_begin_beats_the_rounded_delta_time(read):
    assert read(f"{USUAL}|Delta Time (s)\n1|Spectrogram 1|1|1|1.23456|1|2|0.23\n").end_s[0] == 1.23456


def test_a_sequence_without_offsets_is_worked_out_from_the_audio(read, tmp_path):
    for name in "abc":
        write_audio(tmp_path / "audio" / f"{name}.wav", tones(10))
    text = f"{USUAL}|Begin File\n1|Spectrogram 1|1|1|2|1|2|a.wav\n2|Spectrogram 1|1|23|24|1|2|c.wav\n"
    assert read(text, audio=tmp_path / "audio").begin_s.tolist() == [1, 3]


def test_a_sequence_without_offsets_or_audio_says_that_the_audio_is_needed(read, caplog):
    frame = read(f"{USUAL}|Begin File\n1|Spectrogram 1|1|1|2|1|2|a.wav\n2|Spectrogram 1|1|23|24|1|2|c.wav\n")
    assert "audio is needed" in caplog.text
    assert boxes(frame, ["file", "begin_s", "Sequence File"]) == [["", 1, "a.wav"], ["", 23, "c.wav"]]


def test_a_sequence_that_fits_the_audio_in_two_ways_is_an_error(read, tmp_path):
    for name, duration_s in zip("abc", (2, 10, 10), strict=True):
        write_audio(tmp_path / f"{name}.wav", tones(duration_s))
    with pytest.raises(KatydidError, match="more than one way"):
        read(
            f"{USUAL}|Begin File\n1|Spectrogram 1|1|5|6|1|2|b.wav\n2|Spectrogram 1|1|15|16|1|2|c.wav\n", audio=tmp_path
        )


def test_merged_tables_whose_times_start_afresh_need_no_audio(read):
    rows = "1|Spectrogram 1|1|1|2|1|2|a.wav\n2|Spectrogram 1|1|5|6|1|2|a.wav\n1|Spectrogram 1|1|3|4|1|2|b.wav\n"
    assert boxes(read(f"{USUAL}|Begin File\n{rows}"), ["file", "begin_s"]) == [["a.wav", 1], ["a.wav", 5], ["b.wav", 3]]


def test_a_selection_that_runs_into_the_next_file_is_kept_whole(read):
    frame = read(f"{USUAL}|Begin File|End File|File Offset (s)\n1|Spectrogram 1|1|19|21|1|2|b.wav|c.wav|9\n")
    assert boxes(frame, ["file", "begin_s", "end_s"]) == [["b.wav", 9, 11]]


def test_points_and_tables_without_band_view_or_channel_are_kept(read):
    frame = read("Begin Time (s)|End Time (s)|Annotation\n2|2|a\n")
    assert boxes(frame, ["begin_s", "end_s", "channel"]) == [[2, 2, 1]]
    assert frame[["low_hz", "high_hz"]].isna().all(axis=None)


def test_frequency_may_be_spelt_out(read):
    assert boxes(read("Begin Time (s)|End Time (s)|Low Frequency (Hz)|High Frequency (Hz)|Tags\n1|2|3|4|a\n")) == [
        [1, 2, 3, 4, "a"]
    ]


@pytest.mark.parametrize(
    "name", ["Annotation", "SPECIES", "Tags", "Call type", "Common Name", "Analyst Tag", "Especie"]
)
def test_the_label_column_is_found_and_named(read, caplog, name):
    caplog.set_level("INFO")
    assert read(f"{USUAL}|Peak Freq (Hz)|{name}\n1|Spectrogram 1|1|1|2|1|2|440|a\n").label.tolist() == ["a"]
    assert f'"{name}"' in caplog.text


def test_a_measurement_is_never_the_label(read):
    assert read(f"{USUAL}|Peak Freq (Hz)|Begin Date\n1|Spectrogram 1|1|1|2|1|2|440|2020/1/1\n").label.tolist() == [""]


def test_ravens_empty_annotation_column_gives_way_to_a_filled_one(read):
    assert read(f"{USUAL}|Annotation|Call type\n1|Spectrogram 1|1|1|2|1|2||buzz\n").label.tolist() == ["buzz"]


@pytest.mark.parametrize("names", [("Species", "Class"), ("Caller", "Notes"), ("Quality", "Observer")])
def test_when_unsure_it_lists_the_columns_and_asks(read, names):
    text = f"{USUAL}|{'|'.join(names)}\n1|Spectrogram 1|1|1|2|1|2|x|y\n"
    with pytest.raises(KatydidError, match=f'"{names[0]}", "{names[1]}".*\n.*--label-column'):
        read(text)
    assert read(text, label_column=["absent", names[1].lower()]).label.tolist() == ["y"]
    assert read(text, label_column="none").label.tolist() == [""]


def test_labels_stay_text(read):
    labels = ["NA", "01", "?", "1.50", "None", '5" pulse', '"', '"']
    rows = "".join(f"{n}|Spectrogram 1|1|{n}|9|1|2|{label}\n" for n, label in enumerate(labels))
    assert read(f"{USUAL}|Species\n{rows}").label.tolist() == labels


@pytest.mark.parametrize("ending", ["", "\n", "|Species\n"])
def test_a_header_alone_is_an_empty_table(read, ending):
    assert read(USUAL + ending, label_column="Species").empty


def test_birdnets_nocall_row_is_not_a_selection(read):
    assert read(f"{USUAL}|Common Name|Species Code|Confidence\n1|Spectrogram 1|1|0|3|0|15000|nocall|nocall|1.0\n").empty


def test_an_archive_has_the_union_of_its_tables_columns(tmp_path):
    write(tmp_path / "a.txt", f"{USUAL}|Species|Notes\n1|Spectrogram 1|1|1|2|1|2|x|faint\n")
    write(tmp_path / "b.txt", f"{USUAL}|Tags|Sex\n1|Spectrogram 1|1|1|2|1|2|y|f\n")
    frame = read_annotations(tmp_path).fillna({"Notes": "-", "Sex": "-"})
    assert boxes(frame, ["label", "Notes", "Sex"]) == [["x", "faint", "-"], ["y", "-", "f"]]


def test_the_exact_channel_wins_and_contour_lists_are_not_separators(read):
    frame = read(f"channel|{USUAL}|Freq Contour 5% (Hz)\n7|1|Spectrogram 1|2|1|2|1|2|1.5;2.5;3.5;4;5;6;7;8;9;10\n")
    assert boxes(frame, ["channel", "channel (2)"]) == [[2, "7"]]


def test_a_table_saved_from_r(read):
    frame = read(
        '"Selection"|"View"|"Begin.Time..s."|"End.Time..s."|"Low.Freq..Hz."|"High.Freq..Hz."|"Species"\n'
        '"1"|4|"Spectrogram 1"|1.5|2|NA|NA|"a b"\n'
    )
    assert boxes(frame, ["begin_s", "end_s", "label"]) == [[1.5, 2, "a b"]]


def test_tables_joined_end_to_end_may_repeat_their_header(read):
    assert len(read(f"{USUAL}\n1|Spectrogram 1|1|1|2|1|2\n" * 2)) == 2


def test_thousands_separators_are_not_decimal_marks(read):
    assert read(f"{USUAL}\n1|Spectrogram 1|1|1.5|1,202.5|1|12,000\n")[["end_s", "high_hz"]].values.tolist() == [
        [1202.5, 12_000]
    ]
    assert read(f"{USUAL}\n1|Spectrogram 1|1|1,5|1.202,5|1|12.000\n")[["end_s", "high_hz"]].values.tolist() == [
        [1202.5, 12_000]
    ]


def test_audacity_labels_with_frequency_lines(read):
    frame = read("1.5|2,5|a b\n\\|100|900\n3|3|\n", "rec.txt")
    assert boxes(frame.fillna(-1)) == [[1.5, 2.5, 100, 900, "a b"], [3, 3, -1, -1, ""]]


def test_a_sonic_visualiser_layer(read):
    points = '<point frame="500" value="100" duration="250" extent="800" label="a"/>'
    data = f'<data><model sampleRate="1000"/><dataset>{points}</dataset></data>'
    text = f'<?xml version="1.0"?><!DOCTYPE sonic-visualiser><sv>{data}</sv>'
    assert boxes(read(text, "rec.svl")) == [[0.5, 0.75, 100, 900, "a"]]


def test_kaleidoscope_counts_channels_from_zero(read):
    frame = read("FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID,MANUAL ID\nsite,a.wav,1,2,0.5,x,y\n", "id.csv")
    assert boxes(frame, ["file", "channel", "begin_s", "end_s", "label"]) == [["site/a.wav", 2, 2, 2.5, "y"]]


def test_birdnet_results(read):
    text = "Start (s),End (s),Scientific name,Common name,Confidence,File\n3.0,6.0,Parus major,Great Tit,0.81,a.wav\n"
    assert boxes(read(text, "a.BirdNET.results.csv"), ["file", "begin_s", "label", "score"]) == [
        ["a.wav", 3, "Great Tit", 0.81]
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2|Spectrogram 1|1|abc|2|1|2", r'line 4, column "Begin Time \(s\)": "abc" is not a number'),
        ("2|Spectrogram 1|1|3||1|2", r'line 4, column "End Time \(s\)": the time is missing'),
        ("2|Spectrogram 1|1|3|2|1|2", "line 4.*ends before it begins"),
        ("2|Spectrogram 1|1|3|inf|1|2", "line 4.*infinite"),
        ("2|Spectrogram 1|1.5|3|4|1|2", 'line 4, column "Channel"'),
        ("2|Spectrogram 1|1|3|4|1|2|stray", "line 4, column 8"),
    ],
)
def test_a_bad_row_is_named_by_file_line_and_column(read, row, message):
    with pytest.raises(KatydidError, match=f"rec.Table.1.selections.txt, {message}"):
        read(f"{USUAL}\n1|Spectrogram 1|1|1|2|1|2\n\n{row}\n")


def test_a_table_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate((512 << 20) + 1)
    with pytest.raises(KatydidError, match="512 MB"):
        read_table(tmp_path / "big.txt")


def test_random_bytes_are_an_error_that_names_the_file(tmp_path):
    (tmp_path / "x.txt").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(KatydidError, match=r"x\.txt"):
        read_annotations(tmp_path / "x.txt")
