"""What the monitor looks for. Each check says what is wrong now, and `rounds` opens and resolves."""
