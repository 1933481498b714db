"""Changes that operators can make, one module each, on the wrapper in `base`."""
