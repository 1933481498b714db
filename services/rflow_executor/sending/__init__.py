"""The send loop: one per chain and address, driven from the journal."""
