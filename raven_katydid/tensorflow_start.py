"""Loading TensorFlow quietly, and set up to be fast on a CPU."""

import logging
import os
import platform
import sys
import tempfile

from raven_katydid.memory import keep_all_freed_memory

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"


def load_tensorflow(*, for_training: bool = False) -> None:
    """Call before importing anything that uses TensorFlow."""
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
        finally:
            os.dup2(error_stream, 2)
            os.close(error_stream)
