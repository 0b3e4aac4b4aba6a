"""Subclasses of Koogu's extension points. `train` runs through these, and each also works in a Koogu script."""

from raven_katydid.tensorflow_start import load_tensorflow

load_tensorflow()
