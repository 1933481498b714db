"""The scan of a recovery: what the chain, the pool and a Safe's queue have that the journal does not know."""
