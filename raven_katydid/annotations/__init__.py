"""Selections in Raven's and other formats, read into and written from one pandas frame."""

from raven_katydid.annotations.gathering import read_annotations
from raven_katydid.annotations.writing import write_annotations

__all__ = ["read_annotations", "write_annotations"]
