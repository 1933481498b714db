"""`rflow functions`: the process that runs users' code."""
