"""Counters, state and signals: what a step decides from the journal, in the commit of its own result."""
