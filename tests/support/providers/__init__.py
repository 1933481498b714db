"""A lab of stand-ins for real providers, in front of anvil."""
