import json
from urllib.parse import quote, quote_plus

import pytest

from rflow_runtime import secrets

SECRET = 'k/9+é "x"\U0001f511'


@pytest.mark.parametrize(
    "spelling",
    [
        SECRET,
        json.dumps(SECRET)[1:-1],
        json.dumps(SECRET, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        json.dumps(json.dumps(SECRET)[1:-1])[1:-1],
        "".join(f"\\u{unit}" for unit in SECRET.encode("utf-16-be").hex(" ", 2).upper().split()),
        quote(SECRET),
        quote_plus(SECRET).lower(),
        quote(quote(SECRET, safe=""), safe=""),
    ],
)
def test_a_secret_is_redacted_however_it_is_escaped(spelling):
    secrets.hide(SECRET)
    assert secrets.redact_text(f"no key {spelling} at 100%") == "no key [redacted] at 100%"
