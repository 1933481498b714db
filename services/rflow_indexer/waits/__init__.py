"""Finding the logs that parked runs wait for."""
