"""Copies the console's rendering libraries from npm, so that installing rflow needs no Node.js: `make vendor`."""

import re
from pathlib import Path

from rflow.local import npm

FOLDER = Path(__file__).parents[1] / "services" / "rflow_admin" / "console" / "static" / "vendor"
_PACKAGES = {
    ("preact", "11.3.0"): {
        "preact.js": "dist/preact.mjs",
        "hooks.js": "hooks/dist/hooks.mjs",
        "preact.LICENSE": "LICENSE",
    },
    ("htm", "3.1.1"): {"htm.js": "dist/htm.mjs", "htm.LICENSE": "LICENSE"},
}


def files():
    """Each as npm has it, but for what a browser could not find: a bare import, and the source map."""
    found = {}
    for (package, version), paths in _PACKAGES.items():
        for name, path in paths.items():
            text = (npm.installed(package, version) / package / path).read_text()
            found[name] = re.sub(
                r"//# sourceMappingURL=.*\n?", "", text.replace('from"preact"', 'from"./preact.js"')
            )
    return found


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in files().items():
        (FOLDER / name).write_text(text)
