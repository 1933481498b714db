"""Sweeps of derived addresses, and the gas money that they need."""
