"""Subclasses of Koogu's extension points. `train` runs through these, and each also works in a Koogu script."""
