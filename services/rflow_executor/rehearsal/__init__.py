"""Rehearsals: the executor's own step code, in a world that records effects and causes none."""
