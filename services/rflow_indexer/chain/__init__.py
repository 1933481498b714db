"""Following one chain's head, and its forks."""
