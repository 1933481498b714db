"""Programs that the launcher runs on this machine: Postgres, anvil and the services."""
