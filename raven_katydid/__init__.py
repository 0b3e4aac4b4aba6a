"""Train insect call detectors from Raven Pro selection tables, and run them over audio archives.

Each command of `raven-katydid` is a function of the same name here.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from raven_katydid.errors import KatydidError as KatydidError

if TYPE_CHECKING:
    from raven_katydid.annotations.gathering import read_annotations as read_annotations
    from raven_katydid.annotations.writing import write_annotations as write_annotations
    from raven_katydid.results.reading import read_results as read_results
    from raven_katydid.workflows.activity import activity as activity
    from raven_katydid.workflows.audit import audit as audit
    from raven_katydid.workflows.browse import browse as browse
    from raven_katydid.workflows.calibrate import calibrate as calibrate
    from raven_katydid.workflows.convert import convert as convert
    from raven_katydid.workflows.demo import demo as demo
    from raven_katydid.workflows.detect import detect as detect
    from raven_katydid.workflows.discover import discover as discover
    from raven_katydid.workflows.evaluate import evaluate as evaluate
    from raven_katydid.workflows.experiment import experiment as experiment
    from raven_katydid.workflows.export import export as export
    from raven_katydid.workflows.init import init as init
    from raven_katydid.workflows.merge import merge as merge
    from raven_katydid.workflows.prepare import prepare as prepare
    from raven_katydid.workflows.review import review as review
    from raven_katydid.workflows.sample import sample as sample
    from raven_katydid.workflows.search import search as search
    from raven_katydid.workflows.train import train as train
    from raven_katydid.workflows.verify import verify as verify

_COMMANDS = ["activity", "audit", "calibrate", "convert", "demo", "detect", "evaluate", "export", "init", "merge"]
_COMMANDS += ["browse", "discover", "experiment", "prepare", "review", "sample", "search", "train", "verify"]
_HOMES = {name: f"workflows.{name}" for name in _COMMANDS}
_HOMES |= {"read_annotations": "annotations.gathering", "write_annotations": "annotations.writing"}
_HOMES |= {"read_results": "results.reading"}

__all__ = ["KatydidError", *_HOMES]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `--help` waits for none of the heavy libraries."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)


class _Facade(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        """Importing the packages `review` and `search` must not hide the functions of those names."""
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Facade
