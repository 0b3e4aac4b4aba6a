"""whombat's and soundevent's JSON, BatDetect2's, Praat's TextGrids and AviaNZ's files."""

import json

import pytest
from helpers import tones, write, write_audio
from praatio import textgrid
from soundevent import data, io, terms

from raven_katydid import KatydidError, read_annotations
from raven_katydid.dataset.sources import survey
from raven_katydid.project.settings import ClassSettings, Source

BOX = ["file", "begin_s", "end_s", "low_hz", "high_hz", "label"]
MARK = "Unreviewed Detection By"


def rows(frame, columns=BOX):
    return frame[columns].fillna(-1).round(6).values.tolist()


def surveyed(folder, **options):
    """For each recording that is used, whether it is fully annotated, and its selections."""
    found = survey([Source(kind="field", path=folder, **options)], ClassSettings())
    assert not found.failures
    return {
        one.path.stem: (
            one.fully_annotated,
            list(
                zip(
                    *(one.selections[name].round(6) for name in ("begin_s", "end_s")),
                    one.selections["label"],
                    strict=True,
                )
            ),
        )
        for one in found.recordings
    }


def tag(value, key="species"):
    return data.Tag(term=data.term_from_key(key), value=value)


def clip_of(path, begin_s=0, end_s=None, time_expansion=1):
    true = {"duration": 10 / time_expansion, "samplerate": 16_000 * time_expansion}
    recording = data.Recording(path=write_audio(path, tones(10)), channels=1, time_expansion=time_expansion, **true)
    return data.Clip(recording=recording, start_time=begin_s, end_time=end_s or recording.duration)


def event(clip, geometry, *tags):
    return data.SoundEventAnnotation(
        sound_event=data.SoundEvent(recording=clip.recording, geometry=geometry), tags=list(tags)
    )


def box(*coordinates):
    return data.BoundingBox(coordinates=list(coordinates))


def save_project(folder, annotations, states=None):
    badges = [[data.StatusBadge(state=state)] if state else [] for state in states or ["completed"] * len(annotations)]
    tasks = [
        data.AnnotationTask(clip=one.clip, status_badges=own) for one, own in zip(annotations, badges, strict=True)
    ]
    io.save(data.AnnotationProject(name="p", clip_annotations=annotations, tasks=tasks), folder / "p.json", folder)
    return folder / "p.json"


def test_a_soundevent_project_is_read_with_the_same_boxes_and_tags(tmp_path):
    clip = clip_of(tmp_path / "s1/a.wav")
    events = [
        event(clip, box(1, 3000, 1.5, 5000), tag("Grillon champêtre"), tag("song", "event")),
        event(clip, data.TimeInterval(coordinates=[2, 3]), tag("x"), tag("y")),
        event(clip, data.TimeStamp(coordinates=4)),
        event(clip, data.Point(coordinates=[5, 900]), tag("x")),
        event(clip, data.LineString(coordinates=[[6, 900], [6.5, 400], [7, 600]]), tag("x")),
        event(clip, data.MultiPolygon(coordinates=[[[[8, 100], [9, 300], [8.5, 700]]]]), tag("x")),
    ]
    frame = read_annotations(save_project(tmp_path, [data.ClipAnnotation(clip=clip, sound_events=events)]))
    assert rows(frame, BOX[1:]) == [
        [1, 1.5, 3000, 5000, "Grillon champêtre"],
        [2, 3, -1, -1, "x"],
        [2, 3, -1, -1, "y"],
        [4, 4, -1, -1, ""],
        [5, 5, 900, 900, "x"],
        [6, 7, 400, 900, "x"],
        [8, 9, 100, 700, "x"],
    ]
    assert (frame.file[0].replace("\\", "/"), frame.event[0]) == ("s1/a.wav", "song")
    assert read_annotations(tmp_path / "p.json", label_column="event").label[0] == "song"
    assert read_annotations(tmp_path / "p.json", label_column="species").equals(frame)


def test_the_tags_of_a_clip_or_a_sequence_label_what_has_none_of_its_own(tmp_path):
    clip, name = clip_of(tmp_path / "a.wav", 2, 5), terms.scientific_name
    pulse = event(clip, box(3, 100, 4, 200))
    train = data.SequenceAnnotation(
        sequence=data.Sequence(sound_events=[pulse.sound_event]), tags=[data.Tag(term=name, value="x")]
    )
    whole = [data.Tag(term=name, value="x"), data.Tag(term=name, value="y"), tag("rain", "weather")]
    path = save_project(tmp_path, [data.ClipAnnotation(clip=clip, sound_events=[pulse], sequences=[train], tags=whole)])
    assert rows(read_annotations(path)) == [["a.wav", 3, 4, 100, 200, "x"], ["a.wav", 2, 5, -1, -1, "y"]]


def test_only_the_time_that_somebody_checked_is_background(tmp_path):
    part, begun = clip_of(tmp_path / "part.wav", 0, 4), clip_of(tmp_path / "begun.wav")
    annotations = [
        data.ClipAnnotation(clip=part, sound_events=[event(part, box(1, 100, 2, 200), tag("x"))]),
        data.ClipAnnotation(clip=data.Clip(recording=part.recording, start_time=6, end_time=8)),
        data.ClipAnnotation(clip=begun, sound_events=[event(begun, box(1, 100, 2, 200), tag("x"))]),
        data.ClipAnnotation(clip=clip_of(tmp_path / "empty.wav")),
        data.ClipAnnotation(clip=clip_of(tmp_path / "to do.wav")),
    ]
    save_project(tmp_path, annotations, ["completed", "verified", "assigned", "completed", None])
    others = {"begun": (False, [(1, 2, "x")]), "empty": (True, [])}
    assert surveyed(tmp_path) == others | {"part": (False, [(1, 2, "x"), (6, 8, "background")])}
    quiet = [(0, 1, "background"), (2, 4, "background"), (6, 8, "background")]
    assert surveyed(tmp_path, fully_annotated=True) == others | {"part": (False, [(1, 2, "x"), *quiet])}


def test_soundevents_true_times_become_those_that_raven_shows(tmp_path):
    clip = clip_of(tmp_path / "a.wav", time_expansion=10)
    call = event(clip, box(0.1, 30_000, 0.2, 50_000), tag("x"))
    path = save_project(tmp_path, [data.ClipAnnotation(clip=clip, sound_events=[call])])
    assert rows(read_annotations(path)) == [["a.wav", 1, 2, 3000, 5000, "x"]]
    assert surveyed(tmp_path, fully_annotated=True) == {"a": (True, [(0.1, 0.2, "x")])}


def test_soundevents_predictions_are_detections(tmp_path):
    clip = clip_of(tmp_path / "a.wav")
    guesses = [data.PredictedTag(tag=tag("x"), score=0.2), data.PredictedTag(tag=tag("y"), score=0.7)]
    found = data.SoundEventPrediction(sound_event=event(clip, box(1, 100, 2, 200)).sound_event, tags=guesses)
    clips = [
        data.ClipPrediction(clip=clip, sound_events=[found]),
        data.ClipPrediction(clip=clip_of(tmp_path / "b.wav")),
    ]
    io.save(data.PredictionSet(clip_predictions=clips), tmp_path / "run.json", tmp_path)
    assert rows(read_annotations(tmp_path), ["label", "score", MARK]) == [["y", 0.7, "soundevent"]]
    assert surveyed(tmp_path, fully_annotated=True) == {}


def batdetect2(name, calls=1, **fields):
    call = {"start_time": 0.1, "end_time": 0.2, "low_freq": 30_000, "high_freq": 50_000, "class": "Pip"}
    return {"id": name, "time_exp": 1, "annotation": [call] * calls, **fields}


def test_batdetect2s_times_are_true_ones(tmp_path):
    write_audio(tmp_path / "a.wav", tones(3))
    path = write(tmp_path / "a.wav.json", json.dumps(batdetect2("a.wav", time_exp=10)))
    assert rows(read_annotations(path)) == [["a.wav", 1, 2, 3000, 5000, "Pip"]]
    assert surveyed(tmp_path) == {"a": (False, [(0.1, 0.2, "Pip")])}


def test_of_a_batdetect2_list_only_the_annotated_recordings_count(tmp_path):
    listed = [
        batdetect2(write_audio(tmp_path / f"{name}.wav", tones(1)).name, calls, annotated=annotated)
        for name, calls, annotated in [("a", 1, True), ("b", 0, True), ("c", 1, False), ("d", 0, False)]
    ]
    write(tmp_path / "all.json", json.dumps(listed))
    reviewed = {"a": (False, [(0.1, 0.2, "Pip")]), "b": (True, [])}
    assert surveyed(tmp_path) == reviewed
    assert surveyed(tmp_path, label_columns=("class",)) == reviewed | {"c": reviewed["a"]}


def avianz(*boxes, operator="Ann"):
    said = [
        [*edges, [{"species": name, "certainty": sure, "filter": by} for name in names]]
        for edges, names, sure, by in boxes
    ]
    return json.dumps([{"Operator": operator, "Reviewer": "", "Duration": 10}, *said])


def test_avianz_boxes_are_a_persons_only_with_filter_m(tmp_path):
    text = avianz(
        ([1, 2, 0, 0], ["x", "y"], 100, "M"),
        ([3, 4, 100, 900], ["x"], 50, "M"),
        ([5, 6, 100, 900], ["Don't Know"], 0, "M"),
        ([7, 8, 100, 900], ["x"], 60, "Kiwi"),
    )
    frame = read_annotations(write(tmp_path / "a.wav.data", text))
    assert rows(frame, [*BOX, "score"]) == [
        ["a.wav", 1, 2, -1, -1, "x", -1],
        ["a.wav", 1, 2, -1, -1, "y", -1],
        ["a.wav", 3, 4, 100, 900, "x?", -1],
        ["a.wav", 5, 6, 100, 900, "", -1],
        ["a.wav", 7, 8, 100, 900, "x", 0.6],
    ]
    write(tmp_path / "b.wav.data", avianz())
    write(tmp_path / "c.wav.data", avianz(operator="Auto"))
    for name in "abc":
        write_audio(tmp_path / f"{name}.wav", tones(10))
    marked = [(1, 2, "x"), (1, 2, "y"), (3, 4, ""), (5, 6, ""), (7, 8, "")]
    assert surveyed(tmp_path) == {"a": (False, marked), "b": (True, [])}


def test_the_first_version_of_avianzs_files(tmp_path):
    path = write(tmp_path / "a.wav.data", '[[-1, "00:00:00", "Ann", "Bo", -1], [1, 2, 900, 100, ["x"]]]')
    assert rows(read_annotations(path)) == [["a.wav", 1, 2, 100, 900, "x"]]


def save_grid(path, form="long_textgrid", **tiers):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        kind = textgrid.PointTier if entries and len(entries[0]) == 2 else textgrid.IntervalTier
        grid.addTier(kind(name, entries, 0, 10))
    grid.save(str(path), form, includeBlankSpaces=True)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_a_praatio_textgrid_is_read_with_the_same_intervals(tmp_path, form, encoding):
    songs, clicks = [(1, 2.5, 'the "螽斯" [1] ! 3'), (3, 4, "x")], [(1e-05, "click")]
    path = save_grid(tmp_path / "a.TextGrid", form, songs=songs, clicks=clicks, notes=[(0, 9, "windy")])
    path.write_bytes(path.read_text("utf-8").encode(encoding))
    assert rows(read_annotations(path), ["begin_s", "end_s", "label", "Tier"]) == [
        [*songs[0], "songs"],
        [3, 4, "x", "songs"],
        [1e-05, 1e-05, "click", "clicks"],
    ]
    assert read_annotations(path, label_column="clicks").label.tolist() == ["click"]


def test_a_tier_of_species_is_taken_before_the_rest(tmp_path):
    path = save_grid(tmp_path / "a.TextGrid", syllables=[(1, 2, "s")], species=[(1, 5, "x")])
    assert read_annotations(path).label.tolist() == ["x"]
    with pytest.raises(KatydidError, match='has no column "taxon"; it has "syllables", "species"'):
        read_annotations(path, label_column="taxon")


def test_damaged_files_are_errors_that_name_them(tmp_path):
    whole = save_grid(tmp_path / "a.TextGrid", songs=[(1, 2, "x")]).read_text()
    write(tmp_path / "a.TextGrid", whole[:-40])
    write(tmp_path / "b.wav.json", json.dumps(batdetect2("b.wav"))[:-9])
    write(tmp_path / "c.wav.json", json.dumps(batdetect2("c.wav")).replace("0.1", '"soon"'))
    write(tmp_path / "d.wav.data", avianz(([2, 1, 0, 0], ["x"], 100, "M")))
    write(tmp_path / "e.json", '{"data": {"collection_type": "annotation_set", "clip_annotations": [{"clip": "7"}]}}')
    with pytest.raises(KatydidError) as caught:
        read_annotations(tmp_path)
    causes = ["cut short", "cut short", "start_time", "ends before it begins", "does not hold"]
    for name, cause, line in zip("abcde", causes, str(caught.value).splitlines(), strict=True):
        assert line.startswith(str(tmp_path / name))
        assert cause in line


def test_unrelated_json_is_passed_over_silently(tmp_path, caplog):
    for name, text in {"a.json": '{"gain": 3}', "b.json": "[[", "selection.json": "", "d.data": "\0\1"}.items():
        write(tmp_path / name, text)
    assert read_annotations(tmp_path).empty
    assert not caplog.text
