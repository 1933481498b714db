"""The turns of a Safe that pays by proposal. Its nonces are the Safe's own, and the transactions may be anybody's."""
