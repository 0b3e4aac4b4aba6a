"""Koogu, Raven and PAMGuard models, each converted once into a cached folder of our own kind."""

import logging
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import platformdirs

from model_bundle.bundle import is_bundle, open_bundle
from raven_katydid.errors import KatydidError
from raven_katydid.files import atomic_folder, digest, encode, file_digest, is_free
from raven_katydid.model.card import CARD_FILE

log = logging.getLogger(__name__)

CACHE_VARIABLE = "RAVEN_KATYDID_CACHE"


def model_folder(path: Path) -> Path:
    """`path` itself if it is one of our models, or else its converted copy."""
    if not is_bundle(path):
        return path
    with KatydidError.from_bundle_errors(), open_bundle(path) as bundle:
        files = sorted(file for file in bundle.folder.rglob("*") if file.is_file())
        content = [(file.relative_to(bundle.folder).as_posix(), file_digest(file)) for file in files]
    cache = Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("raven-katydid", False))
    folder = cache / "models" / digest(encode(repr([version("raven-katydid"), content])))
    if is_free(folder):
        log.info("Converting %s. This is done only once.", path)
        try:
            with atomic_folder(folder) as partial:
                _convert(path, partial)
        except OSError:
            if not (folder / CARD_FILE).exists():  # else another process was doing the same, and was quicker
                raise
    return folder


def _convert(bundle: Path, folder: Path) -> None:
    # -P keeps the user's working folder, which may hold anything, off the module path.
    command = [sys.executable, "-P", "-m", "raven_katydid.training.importing", str(bundle), str(folder)]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise KatydidError(done.stdout.decode(errors="replace") or f"{bundle}: TensorFlow failed on it ({last_line}).")
