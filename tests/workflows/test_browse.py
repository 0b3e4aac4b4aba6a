"""The server behind the page. test_browse_page.py drives the page itself."""

import io
import json
import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
import soundfile
from helpers import ROOT, edit, occupancy, run, tones, write_audio
from PIL import Image
from reviewing import fetch, give_verdicts, results_of

import raven_katydid
from raven_katydid import read_results


class Client:
    def __init__(self, browsing):
        self.address, self.table = browsing.address, browsing.table

    def ask(self, name, **body):
        return json.loads(fetch(f"{self.address}api/{name}", body)[1])

    def cards(self, label="bat", **wanted):
        return self.ask("grid", label=label, **wanted)["cards"]

    def judge(self, cards, **said):
        return self.ask("judge", refs=[card["ref"] for card in cards], **said)

    def get(self, kind, card, **stretch):
        place = {"recording": card["ref"][0], "channel": 1, **card["box"], **stretch}
        return fetch(f"{self.address}{kind}?{urlencode(place)}")


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda folder, **how: Client(stack.enter_context(raven_katydid.browse(folder, no_open=True, **how)))


@pytest.fixture
def folder(tmp_path):
    """Two bats at each site on each night, scoring less and less, and last a cricket."""
    bats = [(f"{site}/{night}", "bat", at, at + 0.01) for site in "ab" for night in (1, 2) for at in (1, 2)]
    return results_of(tmp_path, [*bats, ("a/1", "cricket", 3, 3.5)], with_audio=True)


def verdicts_in(folder):
    return read_results(folder).verdicts.verdict.tolist()


def test_only_its_own_page_is_answered_and_only_about_listed_recordings(folder, serve, tmp_path):
    client = serve(folder)
    parts, (card,) = urlsplit(client.address), client.cards(count=1)
    judging = f"{client.address}api/judge", {"refs": [card["ref"]], "verdict": "false"}
    assert parts.hostname == "127.0.0.1" and fetch(client.address)[0] == 200
    for path in ("/", "/api/overview", f"/{'0' * 32}/", "/%C3%A9/"):
        assert fetch(f"http://{parts.netloc}{path}")[0] == 403
    for headers in ({"Origin": "http://other.test"}, {"Origin": "null"}, {"Host": f"other.test:{parts.port}"}):
        assert fetch(*judging, **headers)[0] == fetch(client.address, **headers)[0] == 403
    other = write_audio(tmp_path / "audio/a/unlisted.wav", tones(1))
    assert client.get("picture", card, recording=other)[0] == client.get("sound", card, recording=other)[0] == 404
    assert fetch(f"{client.address}page/..%2Fserver.py")[0] == 404
    assert not client.table.exists() and fetch(*judging, Origin=f"http://{parts.netloc}")[0] == 200


@pytest.mark.parametrize("stretch", [{"end_s": "nan"}, {"end_s": 0}, {"width": 10**6}, {"channel": 0}])
def test_a_stretch_that_makes_no_sense_is_refused(folder, serve, stretch):
    client = serve(folder)
    assert client.get("picture", client.cards()[0], **stretch)[0] == 400


@pytest.mark.parametrize("seconds", [0.1, 4])
def test_a_call_is_drawn_at_its_time_and_frequency(folder, serve, seconds):
    client, begin_s = serve(folder), max(0, 3.01 - seconds)
    shown = {"begin_s": begin_s, "end_s": begin_s + seconds, "low_hz": 20_000, "high_hz": 100_000}
    png = client.get("picture", client.cards("cricket")[0], **shown, width=100, height=80)[1]
    pixels = np.asarray(Image.open(io.BytesIO(png)))
    row, loud = pixels.sum(axis=1).argmax(), np.flatnonzero(pixels[60] > 200)
    assert row == pytest.approx(59.5, abs=1) and loud[loud > 60][0] == pytest.approx(
        100 * (3 - begin_s) / seconds, abs=2
    )


def test_sound_is_slowed_into_hearing(folder, serve):
    client = serve(folder)
    samples, rate = soundfile.read(io.BytesIO(client.get("sound", client.cards("cricket")[0])[1]))
    assert len(samples) / rate == pytest.approx(6 * 0.5, abs=0.01)
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == pytest.approx(40_000 / 6, abs=5)


def test_a_night_offers_its_next_best_until_one_is_confirmed(folder, serve):
    client = serve(folder)
    best = client.cards(order="nights")
    assert [card["score"] for card in best] == pytest.approx([0.99, 0.988, 0.986, 0.984])
    client.judge(best[:3], verdict="confirmed")
    client.judge(best[3:], verdict="false")
    assert [card["score"] for card in client.cards(order="nights")] == pytest.approx([0.983])


def test_filters_narrow_the_grid_and_verdicts_do_not_shift_its_pages(folder, serve):
    client = serve(folder)
    narrowed = client.cards(site="b", first_night="2024-05-02", last_night="2024-05-02")
    assert [(card["site"], card["time"]) for card in narrowed] == [("b", f"2024-05-02 22:00:0{at}") for at in (1, 2)]
    page = client.ask("grid", label="bat", count=3)
    client.judge(page["cards"], verdict="false")
    assert client.cards(after=page["next"])[0]["score"] == pytest.approx(0.987) and len(client.cards(show="false")) == 3


def test_precision_comes_with_its_interval_and_leaves_out_what_is_unsure(folder, serve):
    give_verdicts(folder, ["yes", "yes", "yes", "no", "cricket", "unsure"])
    bat, cricket = serve(folder).ask("overview")["classes"]
    assert bat["precision"] == pytest.approx([0.6, 0.2307, 0.8824], abs=1e-4) and bat["counts"]["unreviewed"] == 2
    assert (cricket["precision"], cricket["added"]) == (None, 1)


def test_two_servers_and_raven_lose_none_of_each_others_verdicts(folder, serve):
    table = give_verdicts(folder, ["TP"])
    raven_katydid.write_annotations(raven_katydid.read_annotations(table).assign(Notes="faint"), table, overwrite=True)
    one, other = serve(folder), serve(folder)
    cards = one.cards(show="all")
    change = one.judge(cards[1:2], verdict="false")["change"]
    other.judge(cards[2:3], classes=["frog, green"])
    edit(table, "\tfalse\t", "\tmaybe\t")
    assert "changed since" in one.ask("undo", change=change)["error"]
    one.judge(cards[:1], verdict="false")
    assert verdicts_in(folder) == ["false", "unsure", "frog, green"]
    assert raven_katydid.read_annotations(table).Notes.tolist() == ["faint", "", ""]


def test_a_table_that_cannot_be_read_or_replaced_is_named_and_kept(folder, serve, monkeypatch):
    table, client = give_verdicts(folder, ["yes"]), serve(folder)
    cards = client.cards()
    with monkeypatch.context() as locked:
        locked.setattr(Path, "replace", lambda *_: (_ for _ in ()).throw(PermissionError()))
        assert "is open in another program" in client.judge(cards, verdict="false")["error"]
    assert client.cards() == cards
    edit(table, "\tyes\t", "\tyse!\t")
    assert 'line 2, column "Verdict"' in client.judge(cards, verdict="false")["error"] and "yse!" in table.read_text()


def test_a_verdict_on_the_page_overrules_one_in_the_recordings_own_table(small, season, serve):
    raven_katydid.detect(small, "ar", out="d")
    own = "d/siteA/A_20240528_220000.wav.selections.txt"
    raven_katydid.write_annotations(raven_katydid.read_annotations(own).assign(Verdict="yes"), own, overwrite=True)
    client = serve("d")
    cards = client.cards("c1", show="confirmed")
    assert "in Raven" in client.judge(cards, verdict="unreviewed")["error"]
    client.judge(cards, verdict="false")
    assert cards and occupancy("d")["c1", "siteA"] == "01"


def test_two_reviewers_tables_can_be_compared(folder, serve, tmp_path):
    ann, bob = serve(folder), serve(shutil.copytree(folder, tmp_path / "bob"))
    ann.judge(ann.cards(), verdict="confirmed")
    bob.judge(bob.cards()[:2], classes=["cricket"])
    bob.judge(bob.cards()[:1], box={"begin_s": 0.9, "end_s": 1.1, "low_hz": 30_000, "high_hz": 50_000})
    compared = raven_katydid.review([ann.table, bob.table], out=tmp_path / "c", compare=True)
    assert (compared.agreement.reviewed_by_both, compared.selections) == (3, 2)


def test_a_merge_can_be_taken_apart_and_a_name_is_checked(folder, serve):
    client = serve(folder)
    client.ask("rename", old="cricket", new="bat")
    client.ask("rename", old="bat", new="Myotis")
    assert read_results(folder).classes == ["Myotis"]
    client.ask("separate", old="cricket")
    assert read_results(folder).classes == ["Myotis", "cricket"]
    client.judge(client.cards("Myotis", count=1), verdict="confirmed")
    client.ask("separate", old="bat")
    assert len(client.cards("bat", show="confirmed")) == 1
    for name in ("", "False", "=1+1", "x" * 101, "Myotis"):
        assert "error" in client.ask("rename", old="cricket", new=name)


def test_a_tab_that_was_open_before_a_merge_still_judges_the_call_that_it_shows(tmp_path, serve):
    calls = [("a/1", "type 1", 1, 2), ("a/1", "type 2", 1, 2), ("a/1", "type 2", 2.5, 3), ("a/1", "type 2", 3.5, 4)]
    client = serve(folder := results_of(tmp_path, calls))
    repeated, shown, _ = client.cards("type 2")
    client.ask("rename", old="type 2", new="type 1")
    assert "is gone" in client.judge([repeated], verdict="false")["error"]
    client.judge([shown], verdict="false")
    assert read_results(folder).verdicts.begin_s.tolist() == [2.5]


def test_moved_and_time_expanded_audio_is_found_and_its_table_is_as_raven_plays_it(small, season, serve):
    for path in season.rglob("*.wav"):
        write_audio(path, soundfile.read(path)[0], 800)
    raven_katydid.detect(small, "ar", out="d", time_expansion=10)
    shutil.move("ar", "moved")
    lost = serve("d")
    assert b"--audio" in lost.get("picture", lost.cards("c1")[0])[1]
    client = serve("d", audio="moved")
    cards = client.cards("c1", count=200)
    client.judge(cards, verdict="false")
    table = raven_katydid.read_annotations(client.table)
    assert client.get("picture", cards[0])[0] == 200 and all("moved" in file for file in table.file)
    assert table.begin_s.tolist() == pytest.approx([10 * card["box"]["begin_s"] for card in cards])
    assert sorted(set(table.file_start_s.round(3))) == [0, 40, 80, 120] and occupancy("d")["c1", "siteA"] == "00"


def test_verdicts_and_names_outlast_a_new_threshold_that_comes_while_the_page_is_open(small, season, serve):
    raven_katydid.detect(small, "ar", out="d")
    early = serve("d")
    early.ask("rename", old="c1", new="cricket")
    cards = early.cards("cricket", site="siteA", count=200)
    early.judge(cards, verdict="confirmed")
    ids = raven_katydid.read_annotations(early.table)["Detection ID"]
    assert len(ids) == len(cards) and set(ids) < set(read_results("d").detections.id)
    raven_katydid.detect(small, "ar", out="d", threshold=0.55)
    early.judge(cards[:1], verdict="confirmed")
    late = serve("d")
    assert late.cards("cricket", site="siteA", show="confirmed") and not late.cards("cricket", site="siteA")


@pytest.mark.parametrize("renames", ["{}", '{"c0": "c1"}'])
def test_the_page_has_the_detections_that_read_results_has_even_in_the_first_format(tmp_path, serve, renames):
    folder = shutil.copytree(ROOT / "tests/stored/results-format-1", tmp_path / "d")
    (folder / "class-names.json").write_text(renames)
    found = read_results(folder).detections.query("label == 'c1'")
    boxes = [list(card["box"].values()) for card in serve(folder).cards("c1", count=200)]
    assert boxes and sorted(boxes) == sorted(found[["begin_s", "end_s", "low_hz", "high_hz"]].values.tolist())


@pytest.mark.parametrize("renames", ["{}", '{"c0": "c1"}'])
def test_the_page_has_the_boxes_of_a_table_that_was_edited(small, season, serve, renames):
    raven_katydid.detect(small, "ar", out="d")
    Path("d/class-names.json").write_text(renames)
    boxes = raven_katydid.read_annotations(own := "d/siteA/A_20240528_220000.wav.selections.txt")
    raven_katydid.write_annotations(boxes.iloc[1:].assign(label="c1", high_hz=7777.0), own, overwrite=True)
    found = read_results("d").detections.query("label == 'c1'")
    assert 0 < (found.high_hz == 7777).sum() < len(found)
    shown = {card["ref"][1]: list(card["box"].values()) for card in serve("d").cards("c1", count=200)}
    assert shown == dict(zip(found.id, found.loc[:, "begin_s":"high_hz"].values.tolist(), strict=True))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_recording_whose_name_is_not_valid_unicode_is_shown_and_judged(small, season, serve):
    (season / "siteA").rename(season / "r\udcedo")
    raven_katydid.detect(small, "ar", out="d")
    client = serve("d")
    cards = client.cards("c1", count=200)
    assert {client.get("picture", card)[0] for card in cards} == {200}
    client.judge(cards, verdict="false")
    assert verdicts_in("d") == ["false"] * len(cards)


def test_a_port_in_use_and_a_folder_of_something_else_are_named(folder, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use" in run("browse", folder, "--no-open", "--port", taken.getsockname()[1]).stderr
    assert "is not a folder that `raven-katydid detect` wrote" in run("browse", tmp_path, "--no-open").stderr
