"""The shape of rflow.yaml. Stored revisions are read with these too, so a rule here may only be loosened."""
