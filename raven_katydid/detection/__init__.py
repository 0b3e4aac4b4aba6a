"""Scores along recordings, their grouping into detections, and runs over archives."""
