"""A webhook's request: its body expanded, and read as JSON, as a form or as text."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from rflow_admin.problems import ApiError, Code
from rflow_admin.wire import MAX_BODY_BYTES, parse_json

_GZIP_MAGIC = b"\x1f\x8b"
_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True)
class Delivery:
    headers: Mapping[str, str]
    sent: bytes
    body: bytes  # expanded

    @classmethod
    def of(cls, headers: Mapping[str, str], sent: bytes) -> "Delivery":
        # A proxy may have expanded the body and left the header.
        is_gzip = "gzip" in headers.get("content-encoding", "").lower() and sent.startswith(_GZIP_MAGIC)
        return cls(headers, sent, _expanded(sent) if is_gzip else sent)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.body).hexdigest()

    def contents(self) -> dict[str, Any]:
        """`body`, which is JSON if it is that and otherwise text, and for a form `form` too."""
        content_type = self.headers.get("content-type", "")
        if "json" in content_type and self.body:
            return {"body": parse_json(self.body)}
        with suppress(ApiError):  # `curl -d` labels JSON as a form
            return {"body": parse_json(self.body)}
        text = as_text(self.body)
        if not content_type.lower().startswith(_FORM):
            return {"body": text}
        fields = parse_qs(text, keep_blank_values=True, errors="surrogateescape")
        return {
            "body": text,
            "form": {name: values if len(values) > 1 else values[0] for name, values in fields.items()},
        }


def as_text(body: bytes) -> str:
    return body.decode("utf-8", "surrogateescape")


def _expanded(sent: bytes) -> bytes:
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(sent)).read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise ApiError(Code.BAD_REQUEST, "the request body is not valid gzip") from None
    if len(body) > MAX_BODY_BYTES:
        raise ApiError(Code.BODY_TOO_LARGE, "once it is expanded, the request body is past the limit of 1 MB")
    return body
