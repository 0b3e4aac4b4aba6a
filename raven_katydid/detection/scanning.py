"""Scoring recordings from first sample to last, on all cores and in fixed memory."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.recording import AudioInfo, Recording, Samples
from raven_katydid.audio.windows import overlapping_windows
from raven_katydid.errors import AudioError
from raven_katydid.model.scorer import Scorer
from raven_katydid.spans import Spans

SAMPLES_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class Scores:
    """A model's scores along one recording."""

    path: Path
    info: AudioInfo
    """`frames` counts those that could be read."""
    sample_rate: int
    segment: int
    first: NDArray[np.int64]
    """Each segment's first sample, at the model's `sample_rate`."""
    values: NDArray[np.float32]
    """[channels, segments, classes]"""
    faults: tuple[str, ...] = ()

    @property
    def segments(self) -> Spans:
        return Spans(self.first / self.sample_rate, (self.first + self.segment) / self.sample_rate)


Finish = Callable[[Path, Scores | AudioError], None]


def scan_recordings(
    paths: Iterable[Path],
    scorer: Scorer,
    finish: Finish,
    *,
    workers: int,
    advance: Callable[[Path, float], None] = lambda path, share: None,
    block_samples: int = SAMPLES_PER_BLOCK,
) -> None:
    """Call `finish`, from a worker's thread, with each recording's scores or with why there are none.

    Each worker takes a recording of its own. When none is left it joins another's, so that one long
    file uses every core too. `advance` is told each share of a recording that has been scored.
    """
    waiting = iter(paths)
    under_way: list[_Scan] = []
    lock, stop = threading.Lock(), threading.Event()

    def next_scan() -> _Scan | None:
        with lock:
            under_way[:] = [scan for scan in under_way if not scan.is_read]
            if (path := next(waiting, None)) is not None:
                under_way.append(_Scan(path, scorer, block_samples, finish, advance))
            elif under_way:
                under_way.append(under_way.pop(0))
            return under_way[-1] if under_way else None

    def work() -> None:
        while not stop.is_set() and (scan := next_scan()):
            while not stop.is_set() and scan.score_next_block():
                pass

    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(work) for _ in range(workers)]
        try:
            # Short waits, because on Windows Ctrl-C cannot interrupt a long one.
            while (state := wait(futures, 0.5, FIRST_EXCEPTION)).not_done and not any(
                future.exception() for future in state.done
            ):
                pass
        finally:
            stop.set()
    for future in futures:
        future.result()


def score_recording(path: Path, scorer: Scorer, *, workers: int = 1, block_samples: int = SAMPLES_PER_BLOCK) -> Scores:
    outcomes: list[Scores | AudioError] = []
    scan_recordings(
        [path],
        scorer,
        lambda _, outcome: outcomes.append(outcome),
        workers=workers,
        block_samples=block_samples,
    )
    if isinstance(outcomes[0], AudioError):
        raise outcomes[0]
    return outcomes[0]


class _Scan:
    """One recording under way. Its blocks are read in turn, and scored by whoever read them."""

    def __init__(
        self,
        path: Path,
        scorer: Scorer,
        block_samples: int,
        finish: Finish,
        advance: Callable[[Path, float], None],
    ) -> None:
        self.path, self.scorer, self.finish, self.advance = path, scorer, finish, advance
        self.front_end = scorer.card.front_end
        self.is_read = False
        self._blocks = self._read(block_samples)
        self._reading, self._counting = threading.Lock(), threading.Lock()
        self._unfinished = 1  # the reading itself, and then each block that has been handed out
        self._scored: dict[int, NDArray[np.float32]] = {}
        self._error: AudioError | None = None

    def score_next_block(self) -> bool:
        with self._reading:
            if self.is_read:
                return False
            try:
                block = next(self._blocks, None)
            except AudioError as error:
                block, self._error = None, error
            self.is_read = block is None
            with self._counting:
                self._unfinished += block is not None
        if block is not None:
            first, samples = block
            values = self._scored[first] = np.stack([self.scorer.score(channel) for channel in samples])
            self.advance(self.path, values.shape[1] * self.front_end.advance_s / self._recording.info.duration_s)
        with self._counting:
            self._unfinished -= 1
            is_last = not self._unfinished
        if is_last:
            self.finish(self.path, self._error or self._scores())
        return block is not None

    def _read(self, block_samples: int) -> Iterator[tuple[int, Samples]]:
        segment, advance = self.front_end.segment, self.front_end.advance
        with Recording(self.path) as self._recording:
            if not self.scorer.shares_work:  # small blocks keep all cores busy to the end
                block_samples //= 8
            step = advance * max(1, block_samples // self._recording.info.channels // advance)
            stream = self.scorer.listen(self._recording)
            previous = None
            for first, samples in overlapping_windows(stream, step - advance + segment, step):
                length = samples.shape[1]
                if length >= segment:
                    yield first, samples
                elif previous is None:
                    yield first, np.pad(samples, [(0, 0), (0, segment - length)])
                    return
                if (length - segment) % advance:  # the grid stops short of the last sample
                    tail = samples if previous is None else np.concatenate([previous[:, :step], samples], axis=1)
                    yield first + length - segment, tail[:, -segment:]
                previous = samples

    def _scores(self) -> Scores:
        blocks, recording = sorted(self._scored.items()), self._recording
        return Scores(
            self.path,
            AudioInfo(recording.info.sample_rate, recording.info.channels, recording.frames_read),
            self.front_end.sample_rate,
            self.front_end.segment,
            np.concatenate([first + self.front_end.advance * np.arange(values.shape[1]) for first, values in blocks]),
            np.concatenate([values for _, values in blocks], axis=1),
            tuple(recording.faults),
        )
