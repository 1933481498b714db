"""Exact numbers, times, JSON and errors: the plain things that every other package passes around."""
