import logging
from types import SimpleNamespace

from raven_katydid import progress


def test_a_slow_first_step_does_not_count_in_the_time_left(monkeypatch, caplog):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([0, 100, 110]).__next__))
    monkeypatch.setattr("sys.stderr.isatty", lambda: False)
    with caplog.at_level(logging.INFO, "raven_katydid"), progress.track("Training", 10) as advance:
        advance(1)
        advance(1)
    assert caplog.messages == ["Training: 20%, about 0:01:20 left"]
