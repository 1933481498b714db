"""What admin and executors both need to know of a rehearsal."""
