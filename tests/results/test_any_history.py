"""Whatever has happened to an archive and its results, a run on the whole gives what a fresh run gives."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from helpers import can_link, files_in, occupancy, recording

from raven_katydid import KatydidError, detect, read_results
from raven_katydid.results.journal import Journal


class Killed(BaseException):
    pass


class Lab:
    """Its archive holds files, and links to files on a drive."""

    def __init__(self, folder, model, seed):
        self.folder, self.model, self.random = folder, model, random.Random(seed)
        self.archive, self.drive, self.count = folder / "archive", folder / "drive", 0
        self.drive.mkdir()
        for _ in range(3):
            self.add()

    def number(self):
        self.count += 1
        return self.count

    def some_file(self):
        return self.random.choice(sorted(self.archive.rglob("*.wav")))

    def some_folder(self):
        return self.random.choice(sorted({path.parent for path in self.archive.rglob("*.wav")}))

    def add(self):
        """Sites share their names, as AudioMoths' do."""
        folder = self.archive / self.random.choice(["north", "south", "south/card 2", "2024-05-01/east"])
        path = folder / f"202405{self.random.randint(10, 14)}_220000.wav"
        if not (path.exists() or path.is_symlink()):
            if self.drive.exists() and self.random.random() < 0.4 and can_link():
                folder.mkdir(parents=True, exist_ok=True)
                path.symlink_to(recording(self.drive / f"{self.number()}.wav", self.count, 2))
            else:
                recording(path, self.number(), 2)

    def copy(self):
        if (path := self.some_file()).exists():
            places = [
                self.archive / f"backup {self.number()}" / path.name,
                path.with_stem(f"{path.stem} ({self.count})"),
            ]
            (copy := self.random.choice(places)).parent.mkdir(exist_ok=True)
            shutil.copy(path, copy)

    def rename(self):
        if self.random.random() < 0.5:
            (folder := self.some_folder()).rename(folder.with_name(f"site {self.number()}"))
        else:
            (path := self.some_file()).rename(path.with_name(f"R{self.number()}_20240520_210000.wav"))

    def move(self):
        old, self.archive = self.archive, self.folder / f"disk {self.number()}" / "archive"
        shutil.copytree(old, self.archive, symlinks=True, copy_function=self.random.choice([shutil.copy, shutil.copy2]))
        shutil.rmtree(old)

    def unplug(self):
        """Or plug in again."""
        away = self.folder / "unplugged"
        self.drive.rename(away) if self.drive.exists() else away.rename(self.drive)

    def run_on_a_part(self):
        self.run(self.random.choice([self.some_folder(), self.some_folder(), self.some_file()]))

    def run(self, audio=None):
        with suppress(KatydidError):  # a link that leads nowhere was named
            detect(self.model, audio or self.archive, out=self.folder / "results", scores=True, workers=1)

    def kill(self):
        """Just before or after some line of the journal."""
        append, left = Journal._append, iter(range(self.random.randrange(8)))

        def dying(*line, **facts):
            if next(left, None) is None:
                raise Killed
            append(*line, **facts)
            if next(left, None) is None:
                raise Killed

        with pytest.MonkeyPatch.context() as patched, suppress(Killed):
            patched.setattr(Journal, "_append", dying)
            self.run()


STEPS = [Lab.add, Lab.copy, Lab.rename, Lab.move, Lab.unplug, Lab.run_on_a_part, Lab.kill, Lab.run]


@pytest.mark.parametrize("seed", range(20))
def test_any_history_ends_as_one_fresh_run(small, tmp_path, seed):
    lab = Lab(tmp_path, small, seed)
    for step in lab.random.choices(STEPS, k=20):
        step(lab)
    if not lab.drive.exists():
        lab.unplug()
    lived, fresh = (detect(small, lab.archive, out=tmp_path / name, scores=True) for name in ("results", "fresh"))
    assert lived.failures == []
    for frame in ("recordings", "detections"):
        pd.testing.assert_frame_equal(*(getattr(read_results(one.out), frame) for one in (lived, fresh)))
    assert occupancy(lived.out) == occupancy(fresh.out)
    views = [{name: data for name, data in files_in(one.out).items() if "npz" not in name} for one in (lived, fresh)]
    assert views[0] == views[1] and not list(Path(lived.out).rglob(".partial*"))
    assert detect(small, lab.archive, out=lived.out, threshold=0.5).analysed == 0
