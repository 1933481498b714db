"""DATABASE_URL as hosts hand it out, and finding the primary among its hosts."""

import asyncio
import os
import re
import ssl
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import asyncpg

from rflow_values.errors import RflowError, declared

_TIMEOUT = 5.0
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://([^/?]*@)?([^/?]*)([^?]*)\??(.*)", re.DOTALL)
# These tune another client or a host's pooler. Passed on, the server would take each for a setting and refuse it.
_OF_OTHER_CLIENTS = re.compile(
    "supa|pgbouncer|schema|workaround|connection_limit|pool_timeout|socket_timeout|statement_cache_size|keepalives.*|"
    "tcp_user_timeout|load_balance_hosts|fallback_application_name|sslsni|sslcompression|uselibpqcompat"
)
# The driver can do none of what these ask for, so each is taken only with a value that asks for nothing.
_CANNOT_BE_HONOURED = {
    "channel_binding": ("disable", "prefer"),
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "require_auth": (),
    "requirepeer": (),
    "sslcrldir": (),
}
# How other clients spell sslmode.
_MODES = {
    "ssl": {"true": "require", "1": "require", "false": "disable", "0": "disable"},
    "sslaccept": {"strict": "verify-full", "accept_invalid_certs": "require"},
    "sslmode": {"no-verify": "require"},
}
_TLS_VERSIONS = {"TLSv1.2": ssl.TLSVersion.TLSv1_2, "TLSv1.3": ssl.TLSVersion.TLSv1_3}
_STRICTNESS = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")


class _StatelessConnection(asyncpg.Connection):
    async def _introspect_types(self, *arguments: Any) -> Any:
        """The driver turns `jit` off for this lookup, and on again. A pooler must give both to one session."""
        async with nullcontext() if self.is_in_transaction() else self.transaction():
            return await super()._introspect_types(*arguments)  # type: ignore[misc]


class Connector:
    def __init__(self, url: str) -> None:
        if not (parts := _URL.fullmatch(url.strip())):
            raise RflowError("DATABASE_URL must look like postgresql://user:password@host:5432/database")
        user, hosts, path, query = parts.groups("")
        given = dict(parse_qsl(query))
        self._timeout = _timeout_of(given.pop("connect_timeout", "0"))
        parameters = _for_the_driver(given)
        self._tls = _with_system_roots(parameters)
        parameters.setdefault("target_session_attrs", "read-write")
        self.dsns = [f"postgresql://{user}{host}{path}?{urlencode(parameters)}" for host in hosts.split(",")]

    async def connect(self, **options: Any) -> asyncpg.Connection:
        """A connection to the first host that takes writes. Each has its own timeout, so none hides another."""
        failures: list[Exception] = []
        for dsn in self.dsns:
            try:
                connection: asyncpg.Connection = await asyncpg.connect(
                    dsn,
                    timeout=self._timeout,
                    ssl=self._tls,
                    connection_class=_StatelessConnection,
                    **options,
                )
            except (
                OSError,
                asyncpg.PostgresError,
                asyncpg.InterfaceError,
                asyncpg.TargetServerAttributeNotMatched,
            ) as error:
                failures.append(error)
                self._put_last(dsn)
            except asyncio.CancelledError:  # the caller's own deadline may be shorter
                self._put_last(dsn)
                raise
            else:
                return connection
        # A host that refused us says more than one that is down or read-only.
        raise next((each for each in failures if isinstance(each, asyncpg.PostgresError)), failures[-1])

    def _put_last(self, dsn: str) -> None:
        self.dsns = [*(other for other in self.dsns if other != dsn), dsn]


def _timeout_of(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,6}", text):
        raise RflowError("connect_timeout in DATABASE_URL must be a whole number of seconds")
    return int(text) or _TIMEOUT


def _for_the_driver(given: dict[str, str]) -> dict[str, str]:
    """The parameters that asyncpg or the server knows. Raises for a safeguard that would be dropped."""
    for name, harmless in _CANNOT_BE_HONOURED.items():
        if name in given and given[name] not in harmless:
            raise RflowError(
                f"rflow's Postgres driver cannot honour {name} in DATABASE_URL. Remove that parameter, "
                "and use sslmode=verify-full to be sure of the server."
            )
    modes = [spellings.get(given[name], given[name]) for name, spellings in _MODES.items() if name in given]
    if not set(modes) <= set(_STRICTNESS):
        raise RflowError(f"sslmode in DATABASE_URL must be one of {', '.join(_STRICTNESS)}")
    dropped = {*_CANNOT_BE_HONOURED, *_MODES}
    kept = {
        name: value
        for name, value in given.items()
        if name not in dropped and not _OF_OTHER_CLIENTS.fullmatch(name)
    }
    return kept | ({"sslmode": max(modes, key=_STRICTNESS.index)} if modes else {})


def _with_system_roots(parameters: dict[str, str]) -> ssl.SSLContext | None:
    """A context that checks the server against the system's authorities, if no file names others."""
    roots = parameters.get("sslrootcert") or os.environ.get("PGSSLROOTCERT")
    has_own = roots or Path("~/.postgresql/root.crt").expanduser().exists()
    mode = parameters.get("sslmode", "")
    if mode.startswith("verify") and roots not in (None, "", "system") and not os.access(str(roots), os.R_OK):
        raise RflowError("cannot read the file that sslrootcert names in DATABASE_URL")
    if mode == "verify-ca" and not has_own:
        raise RflowError(
            "sslmode=verify-ca in DATABASE_URL needs sslrootcert. Name that, or use verify-full."
        )
    if roots != "system" and (has_own or mode != "verify-full"):
        return None
    context = ssl.create_default_context()
    for name, bound in (
        ("ssl_min_protocol_version", "minimum_version"),
        ("ssl_max_protocol_version", "maximum_version"),
    ):
        if version := parameters.get(name):
            setattr(context, bound, declared(_TLS_VERSIONS, version, name))
    try:
        if certificate := parameters.get("sslcert"):
            context.load_cert_chain(certificate, parameters.get("sslkey"), parameters.get("sslpassword"))
        if revoked := parameters.get("sslcrl"):
            context.load_verify_locations(revoked)
            context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    except OSError:
        raise RflowError("cannot read the sslcert, sslkey or sslcrl that DATABASE_URL names") from None
    return context
