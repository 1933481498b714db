"""Turns logs, blocks and clocks into claims and wake-ups."""
