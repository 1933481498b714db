"""A workflow's life: applying a revision, pausing and the circuit breaker."""
