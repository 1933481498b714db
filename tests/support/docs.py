"""The manual's pages and their code blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in (
        ROOT / "README.md",
        *sorted(ROOT.glob("docs/**/*.md")),
        *sorted(ROOT.glob("examples/**/README.md")),
    )
}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


GUIDES = [name for name in PAGES if name.startswith("docs/guides/")]


def section(text, title):
    return text.partition(f"\n## {title}\n")[2].partition("\n## ")[0]
