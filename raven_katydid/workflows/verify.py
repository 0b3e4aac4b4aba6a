"""`verify`: whether anybody's bundle will load."""

from typing import TYPE_CHECKING

from model_bundle.bundle import is_bundle, open_bundle
from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import StrPath, absolute, require_existing
from raven_katydid.model.card import ONNX_FILE
from raven_katydid.tensorflow_start import load_tensorflow

if TYPE_CHECKING:
    from model_bundle.verifying import Verified


def verify(bundle: StrPath) -> "Verified":
    """Check a Raven, PAMGuard or Koogu bundle. Raises `KatydidError`, saying what would stop it from working."""
    path = absolute(bundle)
    require_existing([path])
    if (path / ONNX_FILE).exists() and not is_bundle(path):
        raise UsageError(f"{path}: is a model, not a bundle. Make one with `raven-katydid export`.")
    with KatydidError.from_bundle_errors():
        with open_bundle(path):  # a fault in the layout needs no TensorFlow
            pass
        load_tensorflow()
        from model_bundle import verifying

        return verifying.verify(path)
