"""Address sets: who is in them, how they change, and when one may hand out no more addresses."""
