"""Fitting a Koogu feeder to a Koogu architecture, and keeping the result."""
