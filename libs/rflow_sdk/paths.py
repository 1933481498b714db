"""Names and ids in a URL's path."""

from urllib.parse import quote


def route(*segments: object) -> str:
    """A path in which each segment stays one, whatever it holds."""
    texts = list(map(str, segments))
    if any(text in ("", ".", "..") for text in texts):
        raise ValueError("a name or an id is empty")
    return "/".join(quote(text, safe="", errors="replace") for text in texts)
