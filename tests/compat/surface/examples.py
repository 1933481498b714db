"""A release's example projects."""

import re


def example_files(folder):
    """The project file of each example."""
    return sorted(folder.glob("examples/*/rflow.yaml"))


def variables_for(path):
    """A stand-in for each URL that the file reads from the environment. Validating calls none of them."""
    return dict.fromkeys(re.findall(r"\$\{(\w+_URL)\}", path.read_text()), "https://unused.example")
