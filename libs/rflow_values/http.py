"""Reading the failures of outbound HTTP calls."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import aiohttp

_LONGEST_RETRY_AFTER = 24 * 3600


def is_transient(status: int) -> bool:
    return status in (408, 429) or status >= 500


def retry_after(header: str) -> float:
    """Seconds, from either form of the header. 0 if it says nothing."""
    with suppress(ValueError, TypeError, OverflowError):
        is_number = header.replace(".", "", 1).isdigit()
        seconds = (
            float(header)
            if is_number
            else (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds()
        )
        return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
    return 0


def connection_failure(error: Exception) -> str:
    """Why a request failed. aiohttp's own messages quote the URL, which may be a secret."""
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name does not resolve"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError):
        return "it is not an http:// or https:// URL"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return f"the connection failed ({type(error).__name__})"
