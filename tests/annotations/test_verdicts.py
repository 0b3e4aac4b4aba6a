import pytest
from helpers import USUAL, write

from raven_katydid.annotations.verdicts import read_verdicts
from raven_katydid.errors import TableError


def table(path, rows):
    """`rows` are (recording, begin, class, verdict), and then perhaps the band's foot."""
    lines = [
        f"{n}|Spectrogram 1|1|{100 * n + at}|{100 * n + at + 0.001}|{low}|{low + 5000}|{file}|{at}|{label}|{verdict}\n"
        for n, (file, at, label, verdict, low) in enumerate(((*row, 20_000)[:5] for row in rows), 1)
    ]
    return write(path, f"{USUAL}|Begin Path|File Offset (s)|Tags|Verdict\n" + "".join(lines))


def typed(folder, *words, label="Eptser"):
    rows = [("a.wav", at, label, word) for at, word in enumerate(words)]
    return table(folder / "v.txt", [*rows, ("a.wav", 99, "Plaint", "")])


@pytest.mark.parametrize(
    ("meaning", "words"),
    [
        ("confirmed", ["TP", "1", "1.0", "Yes.", "TRUE", "true positive", "eptser"]),
        ("false", ["FP", "0", "nope", "False-positive", "noise", "FALSCH"]),
        ("unsure", ["not sure", "?", "Plaint?", "yes?", "don't know"]),
        ("Plaint", ["Plaint", "plaint", "no, Plaint"]),
    ],
)
def test_common_words_are_understood(tmp_path, meaning, words):
    assert read_verdicts([typed(tmp_path, *words)]).verdict.tolist() == [meaning] * len(words) + [""]


def test_each_word_that_is_no_known_class_is_named_with_its_line(tmp_path):
    with pytest.raises(TableError) as error:
        read_verdicts([typed(tmp_path, "yse", "yes", "Plaint, Frog")])
    first, second = str(error.value).splitlines()
    assert 'v.txt, line 2, column "Verdict": "yse"' in first and 'Did you mean "yes"?' in first
    assert "line 4" in second and 'type "new: Frog"' in second


def test_a_class_is_known_once_it_is_declared_new_or_the_caller_knows_it(tmp_path):
    said = read_verdicts([typed(tmp_path, "frog", "New: Frog", "Toad")], classes=["Toad"])
    assert said.verdict.tolist() == ["Frog", "Frog", "Toad", ""]


def test_a_class_beats_a_word_that_is_spelt_alike(tmp_path):
    said = read_verdicts([typed(tmp_path, "noise", "bat, large", "1")], classes=["noise", "bat, large", "1"])
    assert said.classes.tolist() == [("noise",), ("bat, large",), ("1",), ()]


def test_two_classes_in_a_cell_both_call_and_a_false_detection_denies_only_its_own(tmp_path):
    rows = read_verdicts([typed(tmp_path, "Eptser, Plaint", "false", "unsure")]).as_annotations()
    assert list(zip(rows["begin_s"], rows["label"], rows["denied"], strict=True)) == [
        (0, "Eptser", ""),
        (0, "Plaint", ""),
        (1, "background", "Eptser"),
        (2, "", ""),
        (99, "", ""),
    ]


def test_sites_with_one_file_name_stay_apart_though_reviewers_keep_them_in_other_places(tmp_path):
    first, second = (
        table(tmp_path / name, [(f"{root}/{site}/20240501/220000.WAV", 1, "bat", said) for site, said in verdicts])
        for name, root, verdicts in [
            ("ann.txt", "C:/ann", [("siteA", "yes"), ("siteB", "no")]),
            ("bob.txt", "/home/bob", [("siteB", "no"), ("siteA", "no"), ("siteC", "yes")]),
        ]
    )
    assert read_verdicts([first]).verdict.tolist() == ["confirmed", "false"]
    assert read_verdicts([first, second]).verdict.tolist() == ["unsure", "false", "confirmed"]


def test_pulses_a_few_milliseconds_apart_and_in_two_bands_each_keep_their_verdict(tmp_path):
    rows = [("a.wav", 1, "bat", "yes"), ("a.wav", 1.002, "bat", "no"), ("a.wav", 1, "bat", "unsure", 60_000)]
    assert read_verdicts([table(tmp_path / "v.txt", rows)]).verdict.tolist() == ["confirmed", "false", "unsure"]


def test_a_folder_without_verdicts_is_named(tmp_path):
    write(tmp_path / "empty/notes.txt", "none")
    with pytest.raises(TableError, match='empty: holds no table with a "Verdict" column'):
        read_verdicts([typed(tmp_path, "yes"), tmp_path / "empty"])
