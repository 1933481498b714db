"""Turning logs, blocks and times into claims."""
