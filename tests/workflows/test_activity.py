from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import recording, run, write
from reviewing import results_of

import raven_katydid
from raven_katydid.ecology.pulse_rates import pulse_rates
from raven_katydid.reports.activity import ClassPictures, night_columns

CALLING_SHARE = {20: 0.5, 21: 0.25, 22: 0.25, 3: 0.1}
"""Of each local hour, for the chirper. The chorus runs unbroken from 23:00 to 01:00, at the wet site alone."""


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """Simulated results: one site records a minute in ten, the other six times as much but with gaps."""
    recordings, detections = [], []
    for start in pd.date_range("2024-03-01 18:00", "2024-03-31 05:50", freq="10min", tz="America/Panama"):
        for site, duration_s in [("dry", 60), ("=wet", 360)]:
            if 6 <= start.hour < 18 or (site == "=wet" and 10 <= (start - pd.Timedelta(hours=12)).day < 15):
                continue
            name = f"{site[1:]}/{start:%j%H%M}.wav"
            is_dead = site == "dry" and start.day == 20 and start.hour == 20
            unheard = '["bat"]' if site == "dry" else ""
            recordings.append(
                (name, site, start.tz_convert("UTC").isoformat(), duration_s, "analysed", "dead" * is_dead, unheard)
            )
            if start.hour in CALLING_SHARE and not is_dead:
                detections += [
                    (name, "chirper", t, t + 10 * CALLING_SHARE[start.hour], 0.9) for t in range(0, duration_s, 10)
                ]
            if site == "=wet" and start.hour in (23, 0):
                detections += [(name, "chorus", 0, duration_s, 0.6)] * 2  # on both channels
    detections.append((recordings[1][0], "bat", 1, 2, 0.9))
    folder = tmp_path_factory.mktemp("month")
    columns = ["file", "site", "start", "analysed_s", "outcome", "flag", "classes_not_analysed"]
    pd.DataFrame(recordings, columns=columns).to_csv(folder / "recordings.csv", index=False)
    pd.DataFrame(detections, columns=["file", "label", "begin_s", "end_s", "score"]).to_csv(
        folder / "detections.csv", index=False
    )
    return folder


@pytest.fixture(scope="module")
def result(month):
    return raven_katydid.activity(month, out=month / "out", timezone="America/Panama", location=(9.15, -79.85))


def test_the_nightly_pattern_is_recovered_whatever_the_effort(result):
    chirper = result.hourly[result.hourly["class"] == "chirper"]
    assert np.allclose(chirper.calling_s_per_hour, 3600 * chirper.hour.map(CALLING_SHARE).fillna(0))
    assert set(chirper.hour) == {*range(18, 24), *range(6)}
    assert chirper[(chirper.site == "dry") & (chirper.hour == 20)].night.nunique() == 29


def test_an_unbroken_chorus_fills_its_hours_and_a_night_runs_across_midnight(result):
    chorus = result.hourly[(result.hourly["class"] == "chorus") & (result.hourly.calling_s > 0)]
    assert np.allclose(chorus.calling_s_per_hour, 3600) and set(chorus.groupby("night").size()) == {2}


def test_occupancy_tells_absent_from_not_sampled_and_not_analysed(result):
    table = pd.read_csv(result.report.with_name("occupancy.csv"), dtype=str, keep_default_na=False).set_index(
        ["class", "site"]
    )
    assert table.loc["chorus", "'=wet"]["2024-03-09":"2024-03-15"].tolist() == ["1", *["NA"] * 5, "1"]
    assert (set(table.loc["chorus", "dry"]), set(table.loc["bat", "dry"]), table.shape[1]) == ({"0"}, {"NA"}, 30)


def test_presence_can_ask_for_more_evidence(month, tmp_path):
    table = raven_katydid.activity(month, out=tmp_path, timezone="UTC-5", min_detections=2, min_score=0.7).occupancy
    assert table.set_index("class").drop(columns="site").sum(axis=1).groupby("class").sum().to_dict() == {
        "bat": 0,
        "chirper": 55,
        "chorus": 0,
    }


def test_the_page_is_offline_and_lists_what_was_not_counted(result):
    page = result.report.read_text("utf-8")
    assert "Not counted: dead (6)" in page and "http" not in page and page.count("data:image/png") == 4


def test_it_will_not_guess_the_time_zone(month, tmp_path):
    result = run("activity", month, "--out", tmp_path)
    assert result.exit_code == 2 and "--timezone" in result.stderr


def test_a_class_is_drawn_the_same_whichever_came_before_it(result):
    hourly, nights = result.hourly, pd.date_range("2024-03-01", "2024-03-30")
    used, new = (ClassPictures(nights, ["=wet", "dry"], None) for _ in range(2))
    chirper, bat = (hourly[hourly["class"] == name] for name in ("chirper", "bat"))
    assert used.of(chirper) != used.of(bat) == new.of(bat)


def test_a_short_pulse_that_reaches_two_microphones_in_turn_is_one_call(tmp_path):
    pulses = [("a/1", "bat", 1 + n / 10 + late, 1.001 + n / 10 + late) for n in range(5) for late in (0, 0.002)]
    folder = results_of(tmp_path, pulses, channel=[1, 2] * 5)
    assert raven_katydid.activity(folder, out=tmp_path / "a").totals.detections.tolist() == [5]


def test_pulse_rate_is_drawn_against_temperature_with_a_dot_for_each_recording(tmp_path):
    calls = [(f"a/{night}", "cricket", at, at + 0.5) for night in (1, 2, 3) for at in (0, 1, 2)]
    folder = results_of(tmp_path, calls, pulse_rate_hz=[20, 21, 90, 24, 25, 26, 29, None, 29])
    rates = pulse_rates(raven_katydid.read_results(folder).detections)
    assert sorted(rates[["temperature_c", "pulse_rate_hz"]].values.tolist()) == [[12, 21], [14, 25], [16, 29]]
    assert "Pulse rate and temperature" in raven_katydid.activity(folder, out=tmp_path / "a").report.read_text("utf-8")


def test_undated_recordings_give_totals_by_site(small, season):
    for number, name in enumerate(["siteA/x.wav", "siteC/19700101_000000.wav"]):
        recording(season / name, number)
    found = raven_katydid.detect(small, "ar", out="d").detections
    result = raven_katydid.activity("d", out="a")
    assert result.sites.recorded_s.tolist() == [12, 8, 4] * 2 and result.hourly.recorded_s.sum() == 2 * 16
    assert result.totals.detections.tolist() == [found["c0"], found["c1"]]
    raven_katydid.detect(small, season / "siteA/x.wav", out="undated")
    result = run("activity", "undated", "--out", "b")
    assert result.exit_code == 0 and "siteA" in result.stdout and len(pd.read_csv("b/sites.csv")) == 2


def test_the_months_between_surveys_take_no_room(small, season):
    for number, day in enumerate(["20240601", "20241130", "20241201"]):
        recording(season / f"siteA/A_{day}_220000.wav", 10 + number)
    raven_katydid.detect(small, "ar", out="d")
    result = raven_katydid.activity("d", out="a", timezone="UTC-5", location=(9, -80))
    days = ["05-28", "05-29", "05-30", "05-31", "06-01", "11-30", "12-01"]
    assert [night[5:] for night in result.occupancy.columns[2:]] == days
    assert len(night_columns(pd.DatetimeIndex(result.hourly.night.unique()).sort_values())) == len(days) + 1


def test_files_beside_a_page_that_cannot_vouch_for_them_are_set_aside(small, season):
    raven_katydid.detect(small, "ar", out="d")
    write(Path("a/activity.html"), '<meta name="generator" content="raven-katydid">')
    write(Path("a/occupancy.csv"), "perhaps edited")
    raven_katydid.activity("d", out="a")
    assert Path("a/occupancy-earlier.csv").read_text() == "perhaps edited"
