"""Rehearsals: the executor's own step code, with effects that are recorded and never caused."""
