"""What a call that was confirmed in a review teaches."""

import numpy as np
import pytest
from helpers import USUAL, tones, write, write_audio

import raven_katydid
from raven_katydid.dataset.box_targets import BoxTargets
from raven_katydid.dataset.building import front_end_for, prepare_audio, summarise
from raven_katydid.dataset.sources import survey
from raven_katydid.project.folder import load_project


def prepared(folder, *reviews):
    """Each review is the times of the calls that it confirmed."""
    audio, tables = folder / "x.wav", []
    write_audio(audio, tones(8, reviews[0], 48_000), 48_000)
    for number, calls in enumerate(reviews):
        rows = "".join(
            f"{n}|Spectrogram 1|1|{b}|{e}|3000|5000|{audio}|{b}|a|0.9|yes\n" for n, (b, e) in enumerate(calls, 1)
        )
        tables.append(write(folder / f"{number}.txt", f"{USUAL}|Begin Path|File Offset (s)|Tags|Score|Verdict\n{rows}"))
    raven_katydid.init(folder / "study", verdicts=tables)
    project = load_project(folder / "study")
    front_end, found = front_end_for(project.settings), survey(project.settings.source, project.settings.classes)
    return prepare_audio(found.recordings, front_end, project)[0], front_end


def test_a_call_that_two_reviews_confirm_counts_once_and_leaves_the_gap_between_calls(tmp_path):
    recordings, _ = prepared(tmp_path, [(1, 1.5), (2.5, 3)], [(1.05, 1.55), (4, 4.5)])
    (summary,) = summarise(recordings)
    assert (summary.calls, summary.gap_s) == (3, pytest.approx(0.8))


@pytest.mark.parametrize(("end_s", "signs"), [(0.5, [0, -1, 1, -1, 0]), (5, [0, 0, 1, 1, 1])])
def test_a_short_call_is_known_to_stand_clear_for_half_its_length(tmp_path, end_s, signs):
    """The call begins at 0.3 s. A long one may be a piece of a song that began before."""
    recordings, front_end = prepared(tmp_path, [(0.3, end_s)])
    targets = BoxTargets(recordings, {"a": (3000, 5000)}, front_end)
    inside, _ = targets([(0, 0, 0)], np.ones(1, np.float32), np.random.default_rng(0))
    frames = (np.array([0.18, 0.22, 0.4, 0.58, 0.62]) * front_end.sample_rate / front_end.hop).astype(int)
    assert np.sign(inside[frames, 0]).tolist() == signs
