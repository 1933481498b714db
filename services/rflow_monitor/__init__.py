"""Watches the other services."""
