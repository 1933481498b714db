"""Talking to EVM chains: ABI, RPC, fees and signers. Knows nothing of runs."""
