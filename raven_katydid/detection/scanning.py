"""Scoring recordings from first sample to last, on all cores and in fixed memory."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.annotations.frame import Columns
from raven_katydid.audio.front_end import FrontEnd
from raven_katydid.audio.metadata import checked_expansion
from raven_katydid.audio.recording import Recording, Samples
from raven_katydid.audio.windows import overlapping_windows
from raven_katydid.cores import blas_on_one_thread, usable_cores
from raven_katydid.detection.cells import drawn_boxes, runs_in
from raven_katydid.detection.scores import Findings, Scores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.files import file_stamp
from raven_katydid.memory import keep_freed_blocks
from raven_katydid.model.protocol import Model
from raven_katydid.progress import track
from raven_katydid.results.entries import DEAD, SATURATED

_DEAD_SWING = 6 / 32768
_SATURATED_SHARE = 0.1


@dataclass(frozen=True)
class Listening:
    channels: tuple[int, ...] | None = None
    """Counted from 1. None is all."""
    time_expansion: int | None = None
    """None takes it from each recording's metadata."""
    fingerprinted: bool = field(default=False, repr=False)

    @classmethod
    def of(cls, channels: Sequence[int] | None, time_expansion: int | None) -> "Listening":
        if channels and min(channels) < 1:
            raise UsageError("Channels are counted from 1.")
        return cls(tuple(sorted(set(channels))) if channels else None, checked_expansion(time_expansion))


Finish = Callable[[Path, Scores | AudioError], None]


def scan_with_progress(
    paths: Sequence[Path], model: Model, finish: Finish, listening: Listening, workers: int | None = None
) -> None:
    if workers is not None and workers < 1:
        raise UsageError(f"There must be at least one worker, not {workers}.")
    size_of = {path: int(file_stamp(path).partition("-")[0] or 0) for path in paths}
    with track("Detecting", sum(size_of.values())) as advance:
        job = _Job(model, listening, finish, lambda path, share: advance(share * size_of[path]))
        _scan_all(paths, job, workers or usable_cores())


def score_recording(
    path: Path,
    model: Model,
    *,
    listening: Listening | None = None,
    workers: int = 1,
    block_samples: int | None = None,
) -> Scores:
    outcomes: dict[Path, Scores | AudioError] = {}
    _scan_all(
        [path], _Job(model, listening or Listening(), outcomes.__setitem__, lambda *_: None, block_samples), workers
    )
    if isinstance(outcome := outcomes[path], AudioError):
        raise outcome
    return outcome


@dataclass(frozen=True)
class _Job:
    model: Model
    listening: Listening
    finish: Finish
    """Called from a worker's thread with each recording's scores, or with why there are none."""
    advance: Callable[[Path, float], None]
    """Told each share of a recording that has been scored."""
    block_samples: int | None = None


def _scan_all(paths: Iterable[Path], job: _Job, workers: int) -> None:
    """Each worker takes a recording of its own. When none is left it joins another's, so that one long file
    uses every core too.
    """
    waiting = iter(paths)
    under_way: list[_Scan] = []
    lock, stop = threading.Lock(), threading.Event()

    def next_scan() -> _Scan | None:
        with lock:
            under_way[:] = [scan for scan in under_way if not scan.is_read]
            if (path := next(waiting, None)) is not None:
                under_way.append(_Scan(path, job))
            elif under_way:
                under_way.append(under_way.pop(0))
            return under_way[-1] if under_way else None

    def work() -> None:
        while not stop.is_set() and (scan := next_scan()):
            while not stop.is_set() and scan.score_next_block():
                pass

    keep_freed_blocks()
    with blas_on_one_thread(), ThreadPoolExecutor(workers) as pool:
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


@dataclass(frozen=True)
class _Block:
    first: int
    samples: Samples
    own_from: int
    own_to: int | None = None
    """Blocks overlap, and each boxes only the samples between these two. The last goes on to its end."""


def _with_stops(blocks: Iterator[_Block]) -> Iterator[_Block]:
    block = next(blocks)
    for following in blocks:
        yield replace(block, own_to=following.own_from)
        block = following
    yield block


class _Scan:
    """One recording under way. Its blocks are read in turn, and scored by whoever read them."""

    def __init__(self, path: Path, job: _Job) -> None:
        self.path, self.job, self.model = path, job, job.model
        self.front_end = job.model.card.front_end
        self.is_read = False
        self._blocks = _with_stops(self._read(job.block_samples or job.model.block_samples))
        self._reading, self._counting = threading.Lock(), threading.Lock()
        self._unfinished = 1  # the reading itself, and then each block that has been handed out
        self._scored: dict[int, NDArray[np.float32]] = {}
        self._runs: dict[int, list[Columns]] = {}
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
            self._hear(block)
        with self._counting:
            self._unfinished -= 1
            is_last = not self._unfinished
        if is_last:
            self.job.finish(self.path, self._error or self._scores())
        return block is not None

    def _hear(self, block: _Block) -> None:
        tracks = [block.samples[channel - 1] for channel in self._channels]
        heard = [self.model.hear(one) for one in ([np.mean(tracks, axis=0)] if self.front_end.mono else tracks)]
        self._scored[block.first] = np.stack([one.scores for one in heard])
        if self.model.margin and isinstance(self.front_end, FrontEnd):
            hop = self.front_end.hop
            frames = round(block.first / hop), block.own_from // hop, block.own_to and block.own_to // hop
            self._runs[block.first] = [runs_in(one, *frames) for one in heard]
        own = (block.own_to or block.first + block.samples.shape[1]) - block.own_from
        self.job.advance(self.path, own / self.front_end.sample_rate / self._recording.info.duration_s)

    def _read(self, block_samples: int) -> Iterator[_Block]:
        segment, advance, margin = self.front_end.segment, self.front_end.advance, self.model.margin
        overlap = max(segment - advance, 2 * margin)
        listening = self.job.listening
        with Recording(
            self.path, time_expansion=listening.time_expansion, fingerprinted=listening.fingerprinted
        ) as self._recording:
            present = range(1, self._recording.info.channels + 1)
            self._channels = tuple(channel for channel in listening.channels or present if channel in present)
            if not self._channels:
                raise AudioError(f"{self.path}: has only {len(present)} channel(s), and none of those asked for.")
            step = advance * max(1, block_samples // self._recording.info.channels // advance)
            stream = self.model.listen(self._recording)
            previous = None
            for first, samples in overlapping_windows(stream, step + overlap, step):
                length = samples.shape[1]
                if previous is None and length < segment:
                    yield _Block(first, np.pad(samples, [(0, 0), (0, segment - length)]), 0)
                    return
                if length >= (segment if previous is None else overlap + advance):
                    yield _Block(first, samples, first and first + margin)
                if left_over := (length - segment) % advance:  # the grid stops short of the last sample
                    tail = samples if previous is None else np.concatenate([previous[:, :step], samples], axis=1)
                    own_from = first + length - left_over - min(margin, (segment - advance) // 2)
                    yield _Block(first + length - segment, tail[:, -segment:], own_from)
                previous = samples
            if previous is None:
                raise AudioError(f"{self.path}: is too short to resample.")

    def _scores(self) -> Scores:
        blocks, recording = sorted(self._scored.items()), self._recording
        info, grid = replace(recording.info, frames=recording.frames_read), self.front_end.scored
        first = np.concatenate([first + self.front_end.firsts(values.shape[1]) for first, values in blocks])
        values = np.concatenate([values for _, values in blocks], axis=1)
        # Frames of the last segment may have been scored already, or lie in the padding of a short recording.
        is_new = np.diff(np.maximum.accumulate(first), prepend=-1) > 0
        is_new &= first <= max(0, round(info.duration_s * grid.sample_rate) - grid.segment // 2)
        return Scores(
            self.path,
            info,
            grid.sample_rate,
            grid.segment,
            first[is_new],
            values if is_new.all() else values[:, is_new],
            self._channels[:1] if self.front_end.mono else self._channels,
            Findings(
                recording.faults,
                flag_of(recording),
                recording.declared_s,
                recording.fingerprint,
                recording.metadata,
                recording.checksum,
                recording.pauses_s.tolist(),
            ),
            [drawn_boxes(parts, self.model.card, info.duration_s) for parts in zip(*self._runs.values(), strict=True)]
            or None,
        )


def flag_of(recording: Recording) -> str:
    if recording.swing <= _DEAD_SWING:
        return DEAD
    if recording.clipped_share > _SATURATED_SHARE:
        return SATURATED
    return "header never finalised" if recording.was_unfinished else ""
