"""A surface is a map from the name of each thing offered to a set of words about it, kept one to a line:

    GET /v1/runs query:status: =completed =failed null string

A word is a type, a label, a status, `=value` for one value of an enum, `any`, or `required`.
"""

ANY = "any"
REQUIRED = "required"


def to_text(surface):
    return "".join(f"{' '.join([f'{name}:', *sorted(surface[name])])}\n" for name in sorted(surface))


def from_text(text):
    lines = (f"{line} ".partition(": ") for line in text.splitlines())
    return {name: set(words.split()) for name, _, words in lines}


def breaks(released, today):
    """A sentence for each thing that a user of the release would miss today. Additions give none."""
    found = []
    for name, words in released.items():
        if name not in today:
            found.append(f"{name} is gone")
        elif lost := _lost_words(words, today[name]):
            found.append(f"{name} has lost {' '.join(sorted(lost))}")
    for name, words in today.items():
        # What a new route, command or object requires is asked of no earlier user.
        if REQUIRED in words and REQUIRED not in released.get(name, ()) and _was_offered(name, released):
            found.append(f"{name} has become required")
    return found


def _lost_words(released, today):
    if ANY in today:
        return set()
    lost = released - today - {ANY, REQUIRED}
    is_enum = any(word.startswith("=") for word in today)
    return {word for word in lost if is_enum or not word.startswith("=")}


def _parent(name):
    return name[: max(name.rfind("."), name.rfind(" "))]


def _was_offered(name, released):
    """Whether what holds this name was there. A key that took only text may come to take a map as well."""
    words = released.get(_parent(name))
    return words is not None and ("string" not in words or "object" in words)
