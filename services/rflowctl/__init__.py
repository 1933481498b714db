"""The command-line client of the admin API."""
