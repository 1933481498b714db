"""What may name an HTTP header: a token of RFC 9110."""

import re

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
