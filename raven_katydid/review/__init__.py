"""Detections for people to judge: picking them, their clips, and how far two reviewers agree."""
