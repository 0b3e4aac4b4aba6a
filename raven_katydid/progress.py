"""Progress of long steps: a bar on a terminal, an occasional log line elsewhere.

Nothing shows unless the `raven_katydid` logger is set to INFO, as the command does.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30


@contextmanager
def track(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function to call, from any thread, with each amount of work done."""
    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield _LogLines(description, total).advance
        return

    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn(description, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
    ]
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


class _LogLines:
    def __init__(self, description: str, total: float) -> None:
        self.description, self.total = description, total
        self.done = self.first = 0.0
        self.started = self.last_line = time.monotonic()
        self.lock = threading.Lock()

    def advance(self, amount: float) -> None:
        with self.lock:
            now = time.monotonic()
            if not self.done:  # the first step may hold all the setting up, so the pace is taken from after it
                self.started, self.first = now, amount
            self.done += amount
            if now - self.last_line >= SECONDS_BETWEEN_LINES and self.first < self.done < self.total:
                self.last_line = now
                share = (self.total - self.done) / (self.done - self.first)
                left = timedelta(seconds=round((now - self.started) * share))
                log.info("%s: %.0f%%, about %s left", self.description, 100 * self.done / self.total, left)
