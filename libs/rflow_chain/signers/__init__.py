"""Turning a call into signed bytes, one module for each place that a key can be."""
