"""What a send may do, and how it is described to people."""
