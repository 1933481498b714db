"""What executors, indexers and rehearsals all need to know of a wait."""
