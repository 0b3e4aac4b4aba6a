"""Loading TensorFlow quietly, and set up to be fast on a CPU."""

import logging
import os
import platform
import sys
import tempfile
from importlib.util import find_spec

from raven_katydid.errors import KatydidError
from raven_katydid.memory import keep_all_freed_memory

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"


def require_tensorflow() -> None:
    """Call before work that would be in vain without it."""
    if missing := [name for name in ("tensorflow", "keras", "koogu", "tf2onnx") if not find_spec(name)]:
        raise KatydidError(
            f"This needs packages that are not installed: {', '.join(missing)}. In your copy of raven-katydid, run "
            '`pip install ".[train]"`. TensorFlow has no version for Intel Macs, and on Windows on ARM it needs the '
            "x64 Python. A model folder that was trained on another computer works here without it."
        )


def load_tensorflow(*, for_training: bool = False) -> None:
    """Call before importing anything that uses TensorFlow."""
    require_tensorflow()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if for_training:
        keep_all_freed_memory()
    if "tensorflow" not in sys.modules:
        # oneDNN doubles the speed of training on AMD processors too, where TensorFlow leaves it off. But there it
        # is a hundred times slower on a batch of one, so nothing else gets it, and no child process inherits it.
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        turn_on = for_training and is_x86 and _ONEDNN not in os.environ
        os.environ.update({_ONEDNN: "1"} if turn_on else {})
        _import_quietly()
        if turn_on:
            del os.environ[_ONEDNN]
    for name in ("tensorflow", "tf2onnx", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _import_quietly() -> None:
    """TensorFlow's C++ writes to the error stream before any log level applies."""
    sys.stderr.flush()
    error_stream = os.dup(2)
    with tempfile.TemporaryFile() as noise:
        os.dup2(noise.fileno(), 2)
        try:
            import tensorflow

            tensorflow.config.list_physical_devices()
            tensorflow.function(lambda: tensorflow.zeros([1]) + 1, autograph=False)()
        except ImportError as error:  # its own message is a page long
            cause = str(error.__context__ or error).strip().partition("\n")[0]
            raise KatydidError(
                f"TensorFlow is installed, but does not start ({cause}). It needs a processor with AVX and, on "
                "Windows, Microsoft's Visual C++ Redistributable."
            ) from error
        finally:
            os.dup2(error_stream, 2)
            os.close(error_stream)
