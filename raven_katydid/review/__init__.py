"""Detections for people to judge: picking them, their clips, the page of `browse`, and reviewers' agreement."""
