"""The ledger: what each of our accounts has paid and received, and for which run."""
