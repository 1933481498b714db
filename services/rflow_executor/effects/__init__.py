"""What a step can reach outside the journal: for real, or recorded in a rehearsal."""
