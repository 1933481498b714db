"""A whole rflow deployment on a local chain, with contracts and traffic."""
