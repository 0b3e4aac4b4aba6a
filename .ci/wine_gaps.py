"""What Windows has and Wine 8 lacks. `windows-python` has its Python import this first, as sitecustomize."""

import _winapi
import ctypes
import ntpath
import sys

del _winapi.CopyFile2
sys.modules["_wmi"] = None

_MORE_DATA = 234
_true_name = ntpath._getfinalpathname


def _name_of_any_length(path):
    try:
        return _true_name(path)
    except OSError as error:
        if error.winerror != _MORE_DATA:
            raise
        return path


ntpath._getfinalpathname = _name_of_any_length

# Wine's desktop keeps the pipes of the process that first needs it. If that is a child, its parent waits forever.
ctypes.windll.user32.GetDesktopWindow()
