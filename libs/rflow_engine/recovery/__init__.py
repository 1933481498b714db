"""Matching what the chain has at nonces that the journal does not know with the payments that wait."""
