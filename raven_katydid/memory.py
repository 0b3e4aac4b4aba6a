"""Tuning memory. glibc hands large arrays back to the system, and faulting them in is as slow as the arithmetic."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -3, -4, -8


def keep_all_freed_memory() -> None:
    _tell_glibc({_M_TRIM_THRESHOLD: 2**31 - 1, _M_MMAP_MAX: 0, _M_ARENA_MAX: 1})


def keep_freed_blocks() -> None:
    """As much as glibc would itself keep, once it had seen an array of 32 MB."""
    _tell_glibc({_M_TRIM_THRESHOLD: 64 << 20, _M_MMAP_THRESHOLD: 32 << 20})


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For building large lists and dictionaries, which Python would search for cycles again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _tell_glibc(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
