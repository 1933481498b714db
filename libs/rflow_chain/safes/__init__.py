"""Safes from version 1.3.0 on: what they are asked, what they sign, and what they report."""
