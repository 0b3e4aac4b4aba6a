import csv

import crowsetta
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from koogu.data.annotations import Raven

from raven_katydid import KatydidError, read_annotations, write_annotations

letters = st.characters(min_codepoint=32, max_codepoint=126)
awkward = st.sampled_from(
    ["=1+1", "'=x", "-", "NA", "01", "a,b", 'a "b"', "<b>", "1,5", "nocall", "grillé", "añil", "鈴虫"]
)
plain_text = (st.text(letters, max_size=8) | awkward).map(str.strip).filter(lambda text: not text.startswith('"'))
any_text = plain_text | st.sampled_from(["a\tb", "a\nb", '"a"'])


def frames(text):
    micro = st.integers(0, 10**11).map(lambda n: n / 10**6)
    row = st.tuples(st.integers(1, 8), micro, micro, st.integers(1, 90_000), text, st.integers(0, 1000), text)
    return st.lists(row, min_size=1, max_size=6).map(
        lambda rows: pd.DataFrame(
            [
                ("/data/a.wav", c, b, b + d, low + 0.5, low + 900.0, label, s / 1000, note)
                for c, b, d, low, label, s, note in rows
            ],
            columns=["file", "channel", "begin_s", "end_s", "low_hz", "high_hz", "label", "score", "Notes"],
        )
    )


def assert_round_trip(frame, path, to, columns):
    write_annotations(frame, path, to=to, overwrite=True)
    pd.testing.assert_frame_equal(
        read_annotations(path, label_column="Tags")[columns], frame[columns], atol=1e-8, rtol=0
    )


@given(frame=frames(plain_text))
def test_a_raven_table_reads_back_as_written(tmp_path_factory, frame):
    assert_round_trip(frame, tmp_path_factory.getbasetemp() / "round.txt", "raven", frame.columns)


@given(frame=frames(any_text))
def test_a_csv_reads_back_as_written(tmp_path_factory, frame):
    assert_round_trip(frame, tmp_path_factory.getbasetemp() / "round.csv", "csv", frame.columns)


@given(frame=frames(plain_text))
def test_audacity_labels_read_back_as_written(tmp_path_factory, frame):
    columns = ["begin_s", "end_s", "low_hz", "high_hz", "label"]
    assert_round_trip(frame, tmp_path_factory.getbasetemp() / "round.txt", "audacity", columns)


FRAME = pd.DataFrame({"begin_s": [0.00001, 3], "end_s": [1.5, 4], "low_hz": 100, "high_hz": 900, "label": ["é", "b"]})


def test_a_raven_table_starts_with_the_seven_usual_columns_in_plain_utf8(tmp_path, monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "UTF-8")
    write_annotations(FRAME[:1], tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_bytes() == (
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tTags\n"
        "1\tSpectrogram 1\t1\t0.00001\t1.5\t100.0\t900.0\té\n"
    ).encode()


def test_koogu_and_crowsetta_read_the_same_boxes(tmp_path):
    write_annotations(FRAME.assign(file="/data/a.wav", score=0.5), tmp_path / "a.txt")
    times, bands, labels, channels, _ = Raven.Reader(fetch_frequencies=True)(str(tmp_path / "a.txt"))
    assert (times, bands, labels, channels) == ([[0.00001, 1.5], [3, 4]], [[100, 900]] * 2, ["é", "b"], [0, 0])
    # Koogu reads the system's code page, and crowsetta only UTF-8.
    (tmp_path / "a.txt").write_text((tmp_path / "a.txt").read_text(), "utf-8")
    boxes = crowsetta.formats.bbox.Raven.from_file(tmp_path / "a.txt", annot_col="Tags").to_bbox()
    assert [(b.onset, b.offset, b.low_freq, b.high_freq, b.label) for b in boxes] == [
        (0.00001, 1.5, 100, 900, "é"),
        (3, 4, 100, 900, "b"),
    ]


def test_a_formula_stays_text_in_a_csv_and_a_number_stays_a_number(tmp_path):
    write_annotations(FRAME.assign(label=["=1+1", "@x"], **{"=Level": "-32.5"}), tmp_path / "a.csv", to="csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text("utf-8").splitlines()))
    assert [(row["label"], row["'=Level"]) for row in rows] == [("'=1+1", "-32.5"), ("'@x", "-32.5")]


def test_a_tab_in_a_label_cannot_shift_ravens_columns(tmp_path, caplog):
    write_annotations(FRAME.assign(label="a\tb"), tmp_path / "a.txt")
    assert read_annotations(tmp_path / "a.txt").label.tolist() == ["a b", "a b"]
    assert "cannot hold tabs" in caplog.text


def test_an_existing_file_is_not_overwritten_unasked(tmp_path):
    (tmp_path / "a.txt").write_text("mine")
    with pytest.raises(KatydidError, match="already exists"):
        write_annotations(FRAME, tmp_path / "a.txt")
