"""`${NAME}`: filled in when the file is applied, except in secret fields, where only the name is kept."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dotenv.main import with_warn_for_invalid_lines
from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from rflow_project.triggers import TRIGGERS
from rflow_project.variables import VARIABLE
from rflow_values.errors import RflowError
from rflow_values.problems import Location, Report
from rflow_values.yaml_reader import typed

_SINGLE_QUOTED = re.compile(r"[^=]*=[^\S\r\n]*'((?:\\'|[^'])*)'")
_BARE_VARIABLE = re.compile(r"\$([A-Z_][A-Z0-9_]*)")
# An expression with its dollar sign or a pair of its braces left out.
_NEAR_EXPRESSION = re.compile(
    r"(?:(?<![${])\{\{|\$\{) *((?:trigger|steps|vars|matrix|secrets|signers|contracts|run|item)\.\w[\w.]*)"
)

# Each field under one of these paths is secret. * stands for any key.
_SECRET_PATHS = (
    "networks.*.rpc",
    "signers.*.private_key",
    "config.tokens.*.token",
    "config.signal_secret",
    "config.oidc.client_secret",
    "secrets",
    "functions.url",
    "functions.secret",
    "workflows.*.callback.url",
    "workflows.*.callback.secret",
    *(
        f"workflows.*.trigger.{kind}.{key}"
        for kind, trigger in TRIGGERS.items()
        for key in trigger.facts.secret_keys
    ),
    "signers.*.keystore.password",
    "signers.*.web3signer.url",
    "signers.*.mnemonic.phrase",
    "signers.*.hd.phrase",
    "signers.*.safe.service",
    "signers.*.safe.api_key",
    "config.monitoring.heartbeat_url",
    *(
        f"notifications.channels.*.*.{field}"
        for field in (
            "url",
            "secret",
            "token",
            "account_sid",
            "auth_token",
            "routing_key",
            "api_key",
        )
    ),
)
_SECRET_KEYS = [path.split(".") for path in _SECRET_PATHS]


def read_environment(*env_files: Path) -> dict[str, str]:
    """The process's variables, on top of those in the files."""
    from_file: dict[str, str | None] = {}
    for env_file in env_files:
        try:
            from_file |= _read_env_file(env_file) if env_file.exists() and not env_file.is_dir() else {}
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8. Save it as UTF-8"
            raise RflowError(f"cannot read {env_file}: {cause}.") from None
    return {name: value for name, value in from_file.items() if value is not None} | dict(os.environ)


def _read_env_file(path: Path) -> dict[str, str | None]:
    """python-dotenv would fill in `${NAME}` inside single quotes too, which a shell and Compose do not."""
    values: dict[str, str | None] = {}
    with path.open(encoding="utf-8-sig") as file:
        for binding in with_warn_for_invalid_lines(parse_stream(file)):
            if binding.key is None:
                continue
            if quoted := _SINGLE_QUOTED.match(binding.original.string):
                values[binding.key] = quoted[1].replace("\\'", "'")
            else:
                known = {**os.environ, **values}
                values[binding.key] = binding.value and "".join(
                    atom.resolve(known) for atom in parse_variables(binding.value)
                )
    return values


def _is_secret(location: Location) -> bool:
    if (
        location[0:1] == ("networks",)
        and location[-1] in ("rate_limit", "max_batch")
        and "headers" not in location
    ):
        return False
    return any(
        len(location) >= len(path)
        and all(want in ("*", got) for want, got in zip(path, location, strict=False))
        for path in _SECRET_KEYS
    )


def secret_fields(value: Any, location: Location = ()) -> dict[Location, str]:
    if isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else enumerate(value)
        return {
            at: text
            for key, member in members
            for at, text in secret_fields(member, (*location, key)).items()
        }
    return {location: value} if isinstance(value, str) and _is_secret(location) else {}


def substitute(document: dict[str, Any], variables: Mapping[str, str], report: Report) -> dict[str, Any]:
    secrets = secret_fields(document)
    secret_names = {name for text in secrets.values() for name in VARIABLE.findall(text)}
    for location, text in secrets.items():
        if bare := _BARE_VARIABLE.fullmatch(text.strip()):
            report.error(
                location, f'this is the text {bare[0]} itself. For the variable, write "${{{bare[1]}}}".'
            )
        # A plain webhook's URL is often no secret at all.
        elif (
            (location[0] in ("secrets", "workflows", "notifications") or location[-2] == "headers")
            and location[-2:] not in (("webhook", "url"), ("callback", "url"))
            and not VARIABLE.search(text)
        ):
            report.warn(location, 'a secret written here is stored with the revision. Write "${NAME}".')

    def fill(value: Any, location: Location) -> Any:
        if isinstance(value, dict):
            return {key: fill(member, (*location, key)) for key, member in value.items()}
        if isinstance(value, list):
            return [fill(member, (*location, index)) for index, member in enumerate(value)]
        if not isinstance(value, str) or _is_secret(location):
            return value
        if near := _NEAR_EXPRESSION.search(value):
            report.warn(location, f"this is plain text. For its value, write ${{{{ {near[1]} }}}}.")
        for name in VARIABLE.findall(value):
            if name in secret_names:
                fix = "Declare it under secrets: and write ${{ secrets.NAME }}."
                report.error(location, f"{name} holds a secret, and here its value would be stored. {fix}")
                return value
            if name not in variables:
                report.error(location, f"the variable {name} is not set. Export it, or add it to .env.")
                return value
        filled = VARIABLE.sub(lambda match: variables[match[1]], value)
        if location[0] == "vars" and filled and VARIABLE.fullmatch(value):
            with report.at(*location):
                return typed(filled)
        return filled

    return {key: fill(value, (key,)) for key, value in document.items()}
