"""What a reorg means for the runs that relied on the blocks it replaced."""
