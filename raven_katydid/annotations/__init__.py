"""Selections in Raven's and other formats, read into and written from one pandas frame."""
