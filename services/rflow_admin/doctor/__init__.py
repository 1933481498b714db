"""`doctor`: what is wrong, each with a whole command that mends it."""
