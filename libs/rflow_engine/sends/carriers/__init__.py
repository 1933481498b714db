"""What takes payments to the chain when they are not their own transactions. Each kind is one module."""
