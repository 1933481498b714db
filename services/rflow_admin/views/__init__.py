"""What the API replies with, and how each reply is read from the journal."""
