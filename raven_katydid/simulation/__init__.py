"""Katydid-like calls and forest nights, for the demo, the tests and the benchmarks. None of it is real."""
