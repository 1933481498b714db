"""Runs steps and drives each signer's transactions."""
