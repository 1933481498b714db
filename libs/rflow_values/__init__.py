"""Exact numbers, durations and JSON: the plain data that every other package passes around."""
