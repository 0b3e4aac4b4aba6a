"""Koogu, Raven and PAMGuard models, each converted once into a cached folder of our own kind."""

import logging
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import platformdirs

from model_bundle.bundle import is_bundle, open_bundle
from raven_katydid.atomic import atomic_folder, is_free
from raven_katydid.conversion import importing
from raven_katydid.errors import InUseError, KatydidError, WriteError
from raven_katydid.files import StrPath, absolute, digest, encode, file_digest
from raven_katydid.model.card import CARD_FILE
from raven_katydid.model.kinds import open_model
from raven_katydid.model.protocol import Model
from raven_katydid.tensorflow_start import require_tensorflow

log = logging.getLogger(__name__)

CACHE_VARIABLE = "RAVEN_KATYDID_CACHE"
_IDENTITY_SALT = "0.4.0"
"""Results name their model by its identity. Change this only if a conversion would now give other scores."""


def open_any_model(model: StrPath) -> Model:
    """Our model folder, a Koogu model, a Raven model folder or a .kgu, ready to score audio."""
    path = absolute(model)
    return open_model(_converted(path) if is_bundle(path) else path)


def _converted(path: Path) -> Path:
    with KatydidError.from_bundle_errors(), open_bundle(path) as bundle:
        files = sorted(file for file in bundle.folder.rglob("*") if file.is_file())
        content = [(file.relative_to(bundle.folder).as_posix(), file_digest(file)) for file in files]
    cache = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("raven-katydid", False))
    identity = digest(encode(repr([_IDENTITY_SALT, content])))
    folder = cache / "models" / f"{identity}-{version('raven-katydid')}"
    if is_free(folder):
        require_tensorflow()
        log.info("Converting %s. This is done only once.", path)
        try:
            with atomic_folder(folder) as partial:
                _convert(path, partial, identity)
        except (OSError, WriteError, InUseError):
            if not (folder / CARD_FILE).exists():  # else another process was doing the same, and was quicker
                raise
    return folder


def _convert(bundle: Path, folder: Path, identity: str) -> None:
    """In a process of its own, so that this one never loads TensorFlow."""
    # -P keeps the user's working folder, which may hold anything, off the module path.
    command = [sys.executable, "-P", "-m", importing.__name__, str(bundle), str(folder), identity]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise KatydidError(done.stdout.decode(errors="replace") or f"{bundle}: TensorFlow failed on it ({last_line}).")
