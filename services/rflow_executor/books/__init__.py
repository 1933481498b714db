"""Compares the journal with the chain: the ledger's missing facts, reconciliations, and the scans of recoveries."""
