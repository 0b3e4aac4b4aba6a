"""Loading TensorFlow quietly, and set up to be fast on a CPU."""

import ctypes
import logging
import os
import platform
import sys
import tempfile
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


@cache
def load_tensorflow() -> None:
    """Call before importing anything that uses TensorFlow."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # TensorFlow turns oneDNN on for Intel processors only, though it doubles the speed of AMD's too.
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    _keep_freed_memory()
    if "tensorflow" not in sys.modules:
        _import_quietly()
    for name in ("tensorflow", "tf2onnx", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the system, and faulting it in again costs as much as the arithmetic."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for option, value in [(_M_TRIM_THRESHOLD, 2**31 - 1), (_M_MMAP_MAX, 0), (_M_ARENA_MAX, 1)]:
            mallopt(option, value)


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
