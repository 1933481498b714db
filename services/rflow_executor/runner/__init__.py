"""Leasing runs, taking their steps, and writing the results in batches."""
