"""Being a service: settings, secrets, leases, supervised loops, health and logging."""
