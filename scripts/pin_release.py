"""Pins what a commit offers and stores, under tests/compat/releases, for every later commit to be tested against.

Run it with: make pin COMMIT=...
"""

import asyncio

import typer

from tests.compat.pinning import pin_release


def main(commit: str) -> None:
    """Export COMMIT, install it in a venv of its own, and record what its own code does."""
    typer.echo(f"Wrote {asyncio.run(pin_release(commit))}")


if __name__ == "__main__":
    typer.run(main)
