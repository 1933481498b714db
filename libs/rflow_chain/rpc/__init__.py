"""JSON-RPC: one endpoint, and a network's endpoints as one."""
