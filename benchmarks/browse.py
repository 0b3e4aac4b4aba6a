"""`browse` in Chromium at 1920 x 1080: on a million made-up detections, and on an hour at 384 kHz.

Each time is from the command, or the key, until every picture is drawn. The server's CPU time is given beside it.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import soundfile
from common import arguments, fresh
from hard_study import night
from playwright.sync_api import sync_playwright

from raven_katydid import read_results, write_annotations
from raven_katydid.annotations.frame import complete
from raven_katydid.annotations.measured import MEASURED
from raven_katydid.files import digest, file_stamp
from raven_katydid.results.entries import ANALYSED, TABLE_SUFFIX, Entry
from raven_katydid.results.ids import recording_id
from raven_katydid.results.journal import Journal
from raven_katydid.results.plan import Plan
from raven_katydid.results.tables import as_stored, table_text

RATE, EARLIER_VERDICTS = 384_000, 20_000
DRAWN = """(selector) => {
    const images = [...document.querySelectorAll(selector)];
    return images.length && images.every((image) => image.naturalWidth && !image.dataset.seen);
}"""
MARK_SEEN = "() => { for (const image of document.images) image.dataset.seen = 1; }"
SAVES_MS = (
    "() => performance.getEntriesByType('resource').filter((e) => e.name.endsWith('judge')).map((e) => e.duration)"
)


class Run:
    def __init__(self, page, folder):
        self.page, self.started = page, time.perf_counter()
        program = shutil.which("raven-katydid", path=Path(sys.executable).parent)
        self.server = psutil.Popen([program, "browse", folder, "--no-open"], stdout=subprocess.PIPE, text=True)
        self.address = self.server.stdout.readline().split()[-1]

    @property
    def cpu_s(self):
        return sum(self.server.cpu_times()[:2])

    @property
    def peak_mb(self):
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def open(self, label):
        self.page.goto(f"{self.address}#label={label}")
        self.page.wait_for_function(DRAWN, arg=".card img")
        return time.perf_counter() - self.started, self.cpu_s

    def press(self, key, pictures=".card img"):
        self.page.evaluate(MARK_SEEN)
        started, cpu_s = time.perf_counter(), self.cpu_s
        self.page.keyboard.press(key)
        self.page.wait_for_function(DRAWN, arg=pictures)
        return time.perf_counter() - started, self.cpu_s - cpu_s

    def saves(self, count):
        time.sleep(1)
        self.page.evaluate("performance.clearResourceTimings()")
        cpu_s = self.cpu_s
        for _ in range(count):
            self.page.keyboard.press("c")
            self.page.wait_for_selector(".pending", state="detached")
            time.sleep(0.1)
        times_ms = self.page.evaluate(SAVES_MS)
        cpu_ms = 1000 * (self.cpu_s - cpu_s) / count
        return f"median {statistics.median(times_ms):.0f} ms, worst {max(times_ms):.0f} ms (CPU {cpu_ms:.0f} ms)"


@contextmanager
def running(browser, folder):
    with browser.new_context(viewport={"width": 1920, "height": 1080}) as context:
        run = Run(context.new_page(), folder)
        try:
            yield run
        finally:
            run.server.kill()
            run.server.wait()


def median(pairs):
    seconds, cpu_s = np.median(pairs, axis=0)
    return f"{seconds:.2f} s (CPU {cpu_s:.2f} s)"


def million(work):
    """A journal and tables as `detect` writes them, for 100,000 links to one simulated recording at 20 sites."""
    folder, archive, audio = work / "million", work / "links", work / "forest.wav"
    if Plan.load(folder):
        return folder
    night("test", 0).save(audio)
    journal, random, paths = Journal(fresh(folder)), np.random.default_rng(0), []
    for site in range(20):
        (archive / f"site{site}").mkdir(parents=True, exist_ok=True)
        (folder / f"site{site}").mkdir(parents=True)
    (folder / "journal").mkdir()
    labels, low_hz = [f"species{number}" for number in range(10)], np.linspace(8000, 35_000, 10)
    same = {"root": str(archive), "sample_rate": 96_000, "time_expansion": 1, "duration_s": 30.0, "analysed_s": 30.0}
    same |= {"settings": "made-up", "outcome": ANALYSED, "count": 10, "other_columns": tuple(MEASURED)}
    for number in range(100_000):
        start = datetime(2024, 1, 1) + timedelta(minutes=10 * (number // 20))
        name, content = f"site{number % 20}/S{number % 20}_{start:%Y%m%d_%H%M%S}.wav", digest(b"%d" % number)
        paths.append(path := str(archive / name))
        with suppress(FileExistsError):
            Path(path).symlink_to(audio)
        entry = Entry(recording_id(path, content), content, path=path, stamp=file_stamp(path), checksum=content, **same)
        entry.settle_site_and_start()
        begin_s = np.sort(random.uniform(0, 29, 10)).round(4)
        boxes = {"begin_s": begin_s, "end_s": begin_s + 0.25, "low_hz": low_hz, "high_hz": low_hz + 5000}
        found = complete({**boxes, "label": labels, "score": random.random(10).round(4)})
        stored = as_stored(found | {column: random.uniform(1, 1000, 10).round(2) for column in MEASURED})
        entry.table, text = name + TABLE_SUFFIX, table_text(entry, stored, "made-up").encode()
        (folder / entry.table).write_bytes(text)
        entry.table_digest, entry.table_stamp = digest(text), file_stamp(folder / entry.table)
        journal.put(entry, stored)
    Plan("made-up", labels, ["made-up"], paths).save(folder)
    return folder


@contextmanager
def with_an_edited_table(folder):
    path = folder / f"site0/S0_20240101_000000.wav{TABLE_SUFFIX}"
    text, status = path.read_bytes(), path.stat()
    path.write_bytes(text.replace(b"species1", b"species2"))
    try:
        yield
    finally:
        path.write_bytes(text)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def large(work, browser):
    folder = million(work)
    (table := folder / "verdicts.selections.txt").unlink(missing_ok=True)
    found = read_results(folder).detections
    print(f"{len(found):,} detections")
    earlier, label = found.sample(EARLIER_VERDICTS, random_state=0), found.label[0]
    earlier = earlier.loc[:, "file":"score"].assign(**{"Detection ID": earlier.id, "Verdict": "false"})
    earlier["file_start_s"] = 30.0 * pd.factorize(earlier.file)[0]
    del found

    def measure(title, verdicts=None):
        firsts = []
        for _ in range(3):
            table.unlink(missing_ok=True)
            if verdicts is not None:
                write_annotations(verdicts, table)
            with running(browser, folder) as run:
                firsts.append(run.open(label))
                if len(firsts) == 3:
                    turns = [run.press("n") for _ in range(7)]
                    orders = [run.press("o") for _ in range(4)]
                    print(f"{title}\n  First grid: {median(firsts)}")
                    print(f"  Next grid, at once: {median(turns)}\n  Another order: {median(orders)}")
                    print(f"  Saving a verdict: {run.saves(20)}")
                    run.page.keyboard.press("Space")
                    run.page.wait_for_selector(".playhead")
                    print(f"  Server's peak: {run.peak_mb:.0f} MB", flush=True)

    measure("With no verdicts")
    measure(f"With {EARLIER_VERDICTS:,} earlier verdicts", earlier)
    with with_an_edited_table(folder):
        measure("With a table edited in Raven")


def pulses(folder, seconds):
    """Results for one recording with five pulses a second."""
    audio, time_s = fresh(folder) / "night.wav", np.arange(RATE) / RATE
    folder.mkdir()
    second = np.random.default_rng(0).normal(0, 0.01, RATE) + 0.2 * np.sin(2e5 * np.pi * time_s) * (
        time_s % 0.2 < 0.005
    )
    with soundfile.SoundFile(audio, "w", RATE, 1, "PCM_16") as file:
        for _ in range(seconds):
            file.write(second)
    about = {"file": [audio], "site": "a", "start": "2024-05-01T22:00:00", "analysed_s": seconds, "sample_rate": RATE}
    pd.DataFrame(about).to_csv(folder / "recordings.csv", index=False)
    begin_s = np.arange(5 * seconds) / 5
    boxes = {"file": audio, "begin_s": begin_s, "end_s": begin_s + 0.005, "low_hz": 95_000, "high_hz": 105_000}
    scores = np.random.default_rng(0).random(len(begin_s))
    pd.DataFrame(boxes).assign(label="bat", score=scores).to_csv(folder / "detections.csv", index=False)
    return folder


def long(work, browser):
    for seconds in (10, 3600):
        with running(browser, pulses(work / "pulses", seconds)) as run:
            run.open("bat")
            opens = []
            for _ in range(7):
                time.sleep(0.5)
                opens.append(run.press("Enter", "#wide"))
                run.press("Escape")
                run.page.keyboard.press("ArrowRight")
            saves = run.saves(10)
            run.press("Enter", "#wide")
            zooms = [run.press("-", "#wide") for _ in range(14)]
            print(f"{seconds} s at 384 kHz\n  Opening a detection: {median(opens)}\n  Saving a verdict: {saves}")
            print(f"  The whole file: {median(zooms[-1:])}\n  Server's peak: {run.peak_mb:.0f} MB", flush=True)
    fresh(work / "pulses")


if __name__ == "__main__":
    work, parts = arguments(__doc__, ["large", "long"])
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for part in parts:
            globals()[part](work, chromium)
