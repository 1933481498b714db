"""The audited HTTP API."""
