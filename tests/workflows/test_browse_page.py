"""The page of `browse`, in a real browser."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import occupancy
from playwright.sync_api import expect, sync_playwright
from reviewing import results_of

import raven_katydid
from raven_katydid import read_results

WITHOUT_TENSORFLOW = "import sys; sys.modules['tensorflow'] = None; from raven_katydid.cli import main; main()"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """It shows fifteen cards. Any script error, or request to another place, fails the test."""
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: error.message.startswith("Not saved") or faults.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose(page, name):
    expect(page.locator("#chooser")).to_be_visible()
    page.keyboard.type(name)
    press(page, "Enter")
    expect(page.locator("#chooser")).to_be_hidden()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def test_a_review_by_keyboard_outlasts_a_reload_and_a_killed_server(page, tmp_path):
    calls = [(f"a/{night}", "bat", 1, 1.01) for night in range(1, 7)]
    folder = results_of(tmp_path, [*calls, ("a/6", "cricket", 3, 3.5)], with_audio=True, snr_db=23.4, pulses=None)
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, "browse", folder, "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[-1])
            expect(page.locator("#classes tr")).to_have_count(2)
            press(page, "Enter")
            badges = page.locator(".badge")
            expect(page.locator(".measures").first.locator("span")).to_have_text(["10 ms", "23 dB"])

            press(page, "Space")
            page.wait_for_selector(".playhead >> text=slowed 6")
            press(page, "c", "f", "f", "z")
            expect(badges).to_have_text(["✓ confirmed", "✗ false", "", "", "", ""])
            press(page, "u", "a")
            choose(page, "cri")
            expect(badges).to_have_text(["✓ confirmed", "✗ false", "? unsure", "→ cricket", "", ""])

            press(page, "Enter")
            expect(page.locator("#wide[src]")).to_be_visible()
            stage, handle = (page.locator(one).bounding_box() for one in ("#stage", ".handle.end_s"))
            x, y = handle["x"] + 5, handle["y"] + 5
            drag(page, (x, y), (x + stage["width"] / 10, y))  # of 0.57 s
            expect(page.locator("#facts")).to_contain_text("confirmed")
            drag(page, (stage["x"] + stage["width"] / 10, y - 50), (stage["x"] + stage["width"] / 5, y + 50))
            choose(page, "cricket")
            expect(page.locator("#stage .box[data-state=confirmed]")).to_have_count(2)

            page.reload()
            expect(page.locator("#stage .box[data-state=confirmed]")).to_have_count(2)
            press(page, "Escape")
            expect(page.locator(".card")).to_have_count(1)
        finally:
            server.kill()
    press(page, "f")
    expect(page.locator("#trouble")).to_contain_text("Not saved: raven-katydid browse has stopped")
    expect(badges).to_have_text([""])

    table = raven_katydid.read_annotations(folder / "verdicts.selections.txt")
    assert table.Verdict.tolist() == ["confirmed", "false", "unsure", "cricket", "confirmed", "confirmed"]
    assert table.iloc[4:][["begin_s", "end_s"]].values.ravel() == pytest.approx([1, 1.067, 0.776, 0.834], abs=0.002)
    raven_katydid.activity(folder, out=tmp_path / "out", confirmed_only=True)
    rows = (tmp_path / "out/occupancy.csv").read_text().splitlines()[1:]
    assert rows == ["bat,a,1,0,NA,0,1,NA", "cricket,a,0,0,0,1,1,NA"]


def test_a_whole_page_is_judged_but_for_a_card_without_audio_and_two_tabs_lose_nothing(page, tmp_path):
    calls = [("a/1", "bat", 1, 1.01), *(("a/2", "bat", at / 10, at / 10 + 0.01) for at in range(1, 33))]
    folder = results_of(tmp_path, calls, with_audio=True)
    (tmp_path / "audio/a/1.wav").unlink()
    with raven_katydid.browse(folder, no_open=True) as browsing:
        other = page.context.new_page()
        page.goto(f"{browsing.address}#label=bat")
        other.goto(f"{browsing.address}#label=bat&after=15")
        expect(page.locator(".card .fault").first).to_contain_text("1.wav: is not there")
        for tab, shown in [(page, 14), (other, 15)]:
            tab.wait_for_function(f"() => [...document.images].filter((one) => one.naturalWidth).length === {shown}")
        press(page, "Shift+F")
        expect(page.locator(".card[data-state=false]")).to_have_count(14)
        press(other, "Shift+C")
        expect(other.locator(".card")).to_have_count(3)
        assert read_results(folder).verdicts.verdict.value_counts().to_dict() == {"confirmed": 15, "false": 14}
        press(other, "z")
        expect(other.locator(".card[data-state=unreviewed]")).to_have_count(15)
    assert set(read_results(folder).verdicts.verdict) == {"false"}


def test_names_stay_text_and_classes_are_renamed_and_merged(page, tmp_path):
    odd = "<img src=x onerror=alert(1)>"
    folder = results_of(tmp_path, [("a&amp;/1", odd, 1, 2), ("a&amp;/2", "type 2", 1, 2)], with_audio=True)
    with raven_katydid.browse(folder, no_open=True) as browsing:
        page.goto(browsing.address)
        names = page.locator("#classes a")
        names.first.click()
        expect(page.locator("#trail")).to_have_text(odd)
        expect(page.locator(".site")).to_have_text("a&amp;")
        press(page, "Escape")
        expect(names.first).to_be_visible()
        press(page, "r")
        choose(page, "Zvenella")
        expect(names).to_have_text(["type 2", "Zvenella"])
        press(page, "ArrowUp", "r")
        choose(page, "zvenella")
        expect(names).to_have_text(["Zvenella"])
        assert occupancy(folder) == {("Zvenella", "a&amp;"): "11"}
        press(page, "z")
        expect(names).to_have_text(["type 2", "Zvenella"])


def test_more_like_this_searches_the_recordings_and_opens_the_matches(page, tmp_path):
    folder = results_of(tmp_path, [("a/1", "bat", 1, 1.2), ("a/2", "other", 2, 2.2)], with_audio=True)
    with raven_katydid.browse(folder, no_open=True) as browsing:
        page.goto(browsing.address)
        page.get_by_text("bat").first.click()
        expect(page.locator(".card.selected")).to_be_visible()
        press(page, "m")
        link = page.locator("#more a")
        expect(link).to_contain_text("matches in “results more”")
        page.goto(link.get_attribute("href"))
        expect(page.locator("#home")).to_have_text("results more")
    found = read_results(tmp_path / "results more").detections.query("score > 0.5")
    assert found.label.tolist() == ["bat"] * 2 and found.begin_s.tolist() == pytest.approx([1, 2], abs=0.005)
