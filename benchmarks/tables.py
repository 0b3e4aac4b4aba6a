"""Reading and converting simulated Raven tables, beside Koogu's reader, cutting clips, and reading public ones."""

import csv
import timeit
from functools import partial

import numpy as np
import soundfile
from common import arguments, fresh, koogu, ours

from raven_katydid import KatydidError, read_annotations
from raven_katydid.annotations.frame import CORE

HEADER = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tTags\n"


def write_table(path, rows, seed=0):
    random = np.random.default_rng(seed)
    values = zip(
        np.cumsum(random.uniform(0, 2, rows)),
        random.uniform(8e3, 3e4, rows),
        random.integers(32, size=rows),
        strict=True,
    )
    lines = (
        f"{number}\tSpectrogram 1\t1\t{begin:.9f}\t{begin + 0.4:.9f}\t{low:.1f}\t{low + 3000:.1f}\tSpecies {label}\n"
        for number, (begin, low, label) in enumerate(values, 1)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(HEADER + "".join(lines))
    return path


def large(work):
    for rows in (100_000, 1_000_000):
        table = write_table(work / "large.txt", rows)
        seconds = min(timeit.repeat(partial(read_annotations, table), number=1, repeat=3))
        theirs = koogu("read", table)["seconds"]
        print(f"{rows} rows: {seconds:.2f} s, Koogu {theirs:.2f} s, which is {theirs / seconds:.1f} times as long")


def many(work):
    for count in (1000, 10_000):
        folder = fresh(work / "tables")
        for number in range(count):
            table = write_table(folder / f"site{number % 25}" / f"{number}.Table.1.selections.txt", 20, number)
        trees = {
            to: ours("convert", folder, "--to", to, "--out", fresh(work / "out")).seconds for to in ("raven", "csv")
        }
        print(f"{count} tables of 20 rows: to Raven {trees['raven']:.1f} s, to CSV {trees['csv']:.1f} s")
    print(f"One table: {ours('convert', table, '--to', 'csv', '--out', fresh(work / 'out')).seconds:.2f} s")


def clips(work):
    """Each recording has 100 selections of 0.4 s, at 96 kHz."""
    folder, random = fresh(work / "recordings"), np.random.default_rng(0)
    for count in (2500, 5000, 10_000, 20_000):
        for number in range(count // 100):
            if not (path := folder / f"{number}.wav").exists():
                table = write_table(path.with_suffix(".Table.1.selections.txt"), 100, number)
                samples = round(96_000 * (read_annotations(table).end_s.max() + 1))
                soundfile.write(path, random.integers(-999, 999, samples, np.int16), 96_000)
        done = ours("convert", folder, "--to", "clips", "--out", fresh(work / "out"))
        written = len(list((work / "out").rglob("*.wav")))
        print(f"{written} clips: {done.seconds:.1f} s, {done.peak_mb:.0f} MB")


def public(data):
    told, unaided, asked = 0, 0, 0
    expected = list(csv.DictReader((data / "EXPECTED.tsv").read_text("utf-8").splitlines(), delimiter="\t"))
    for row in expected:
        named = read_annotations(data / row["file"], label_column=row["label_column"] or "none")
        totals = len(named), (named.end_s - named.begin_s).sum()
        told += np.allclose(totals, (int(row["selections"]), float(row["total_duration_s"])), rtol=0, atol=1e-3)
        try:
            unaided += row["format"] == "raven" and read_annotations(data / row["file"])[[*CORE]].equals(named[[*CORE]])
        except KatydidError:
            asked += 1
    raven = sum(row["format"] == "raven" for row in expected)
    print(f"tables: {told} of {len(expected)} right when told; unaided {unaided} of {raven}, and {asked} asked")


if __name__ == "__main__":
    work, parts, data = arguments(__doc__, ["large", "many", "clips", "public"], needs_data=True)
    for part in parts:
        globals()[part](data / "annotation-files" if part == "public" else work)
