"""The rules that services share. Each takes the caller's connection and never commits."""
