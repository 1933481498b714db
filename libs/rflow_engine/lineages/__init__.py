"""A run together with its replays: what it has done, and how it is retried, replayed or rolled back."""
