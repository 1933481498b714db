"""A run's life: claiming it, giving it a concurrency slot, and settling it."""
