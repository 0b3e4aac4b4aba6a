"""Comparing detections with annotations."""
