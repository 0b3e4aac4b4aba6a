"""All that a run needs to go on from the end of its last epoch as if it had never stopped."""

import json
import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from raven_katydid.atomic import atomic_file

log = logging.getLogger(__name__)

History = dict[str, list[Any]]


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    run: str
    """Identifies the data and the settings. A checkpoint of any other run is not restored."""

    def save(self, network: keras.Model, history: History) -> None:
        with atomic_file(self.path) as partial:
            np.savez(partial, *(v.numpy() for v in _state(network)), run=self.run, history=json.dumps(history))

    def restore(self, network: keras.Model) -> History:
        if not self.path.exists():
            return {}
        try:
            with np.load(self.path) as saved:
                if saved["run"] == self.run:
                    values = [saved[f"arr_{number}"] for number in range(len(_state(network)))]
                    for variable, value in zip(_state(network), values, strict=True):
                        variable.assign(value)
                    return json.loads(str(saved["history"]))
            log.warning("The unfinished run in %s had other data or settings. Starting afresh.", self.path)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            log.warning("%s is damaged. Starting afresh.", self.path)
        return {}


def _state(network: keras.Model) -> list[keras.Variable]:
    # Beyond the weights, these hold the seeds of the dropout layers.
    return [*network.trainable_variables, *network.non_trainable_variables, *network.optimizer.variables]
