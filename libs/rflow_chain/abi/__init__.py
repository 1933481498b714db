"""Contract interfaces, and the conversion between plain values and ABI bytes."""
