"""`browse` in Chromium at 1920 x 1080: on the million detections that results.py leaves, and on an hour at 384 kHz.

Each time is from the command, or the key, until every picture is drawn. The server's CPU time is given beside it.
"""

import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import soundfile
from common import arguments, fresh
from playwright.sync_api import sync_playwright

from raven_katydid import read_results, write_annotations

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


def large(work, browser):
    folder, table = work / "large", work / "large/verdicts.selections.txt"
    if not folder.exists() or table.exists():
        sys.exit(f"{folder} must be as `results.py --only large` leaves it.")
    found = read_results(folder).detections
    print(f"{len(found):,} detections")
    earlier, label = found.sample(EARLIER_VERDICTS, random_state=0), found.label[0]
    earlier = earlier.loc[:, "file":"score"].assign(**{"Detection ID": earlier.id, "Verdict": "false"})
    earlier["file_start_s"] = pd.factorize(earlier.file)[0].astype(float)
    del found
    try:
        for verdicts in (0, EARLIER_VERDICTS):
            firsts = []
            for _ in range(3):
                table.unlink(missing_ok=True)
                if verdicts:
                    write_annotations(earlier, table)
                with running(browser, folder) as run:
                    firsts.append(run.open(label))
                    if len(firsts) == 3:
                        turns = [run.press("n") for _ in range(7)]
                        orders = [run.press("o") for _ in range(4)]
                        print(f"With {verdicts:,} earlier verdicts\n  First grid: {median(firsts)}")
                        print(f"  Next grid, at once: {median(turns)}\n  Another order: {median(orders)}")
                        print(f"  Saving a verdict: {run.saves(20)}")
                        run.page.keyboard.press("Space")
                        run.page.wait_for_selector(".playhead")
                        print(f"  Server's peak: {run.peak_mb:.0f} MB", flush=True)
    finally:
        table.unlink(missing_ok=True)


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
