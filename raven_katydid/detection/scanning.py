"""Scoring recordings from first sample to last, on all cores and in fixed memory."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from raven_katydid.audio.metadata import Metadata, checked_expansion
from raven_katydid.audio.recording import AudioInfo, Recording, Samples
from raven_katydid.audio.windows import overlapping_windows
from raven_katydid.cores import usable_cores
from raven_katydid.errors import AudioError, UsageError
from raven_katydid.files import file_stamp
from raven_katydid.model.protocol import Model
from raven_katydid.progress import track
from raven_katydid.results.entries import DEAD, SATURATED
from raven_katydid.spans import Spans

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


@dataclass(frozen=True)
class Findings:
    """What reading a recording showed."""

    faults: Sequence[str] = ()
    flag: str = ""
    declared_s: float = 0
    """The duration that its header gives."""
    fingerprint: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    checksum: str = ""
    pauses_s: Sequence[Sequence[float]] = ()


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
    channels: tuple[int, ...]
    findings: Findings

    @property
    def segments(self) -> Spans:
        return Spans(self.first / self.sample_rate, (self.first + self.segment) / self.sample_rate)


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


class _Scan:
    """One recording under way. Its blocks are read in turn, and scored by whoever read them."""

    def __init__(self, path: Path, job: _Job) -> None:
        self.path, self.job, self.model = path, job, job.model
        self.front_end = job.model.card.front_end
        self.is_read = False
        self._blocks = self._read(job.block_samples or job.model.block_samples)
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
            heard = [samples[channel - 1] for channel in self._channels]
            heard = [np.mean(heard, axis=0)] if self.front_end.mono else heard
            values = self._scored[first] = np.stack([self.model.score(one) for one in heard])
            done_s = values.shape[1] * self.front_end.scored.advance_s
            self.job.advance(self.path, done_s / self._recording.info.duration_s)
        with self._counting:
            self._unfinished -= 1
            is_last = not self._unfinished
        if is_last:
            self.job.finish(self.path, self._error or self._scores())
        return block is not None

    def _read(self, block_samples: int) -> Iterator[tuple[int, Samples]]:
        segment, advance = self.front_end.segment, self.front_end.advance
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
                _flag(recording),
                recording.declared_s,
                recording.fingerprint,
                recording.metadata,
                recording.checksum,
                recording.pauses_s.tolist(),
            ),
        )


def _flag(recording: Recording) -> str:
    if recording.swing <= _DEAD_SWING:
        return DEAD
    if recording.clipped_share > _SATURATED_SHARE:
        return SATURATED
    return "header never finalised" if recording.was_unfinished else ""
