"""The triggers that a request fires."""
