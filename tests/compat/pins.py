"""The pinned releases: one folder of plain text for each, written by scripts/pin_release.py."""

import json
from dataclasses import dataclass
from pathlib import Path

RELEASES = Path(__file__).parent / "releases"


@dataclass(frozen=True)
class Pin:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @property
    def commit(self):
        return self.read_json("release.json")["commit"]

    def read(self, name):
        return (self.folder / name).read_text()

    def read_json(self, name):
        return json.loads(self.read(name))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def write_json(self, name, value):
        self.write(name, json.dumps(value, indent=1) + "\n")


def all_pins():
    """Every pinned release."""
    return [Pin(path.parent) for path in sorted(RELEASES.glob("*/release.json"))]


def parse_lines(text):
    """The values of a JSON Lines file."""
    return [json.loads(line) for line in text.splitlines()]
