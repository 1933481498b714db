"""What `rflow start` checks before it changes anything."""

import asyncio
from collections.abc import Mapping

from rflow_chain.errors import WrongChain
from rflow_chain.signers.base import SignerUnavailable
from rflow_project.environment import secret_fields
from rflow_project.loading import ProjectFile
from rflow_runtime import secrets
from rflow_runtime.http import http_session
from rflow_runtime.keys import Keyring
from rflow_runtime.nodes import Nodes
from rflow_runtime.settings import Settings
from rflow_values.errors import BadValue, RflowError
from rflow_values.signing import standard_signer


async def check(file: ProjectFile, variables: Mapping[str, str]) -> list[str]:
    """Raises for what waiting cannot mend. Returns the outages, which must not stop other networks' work."""
    project = file.project
    settings = Settings(variables)
    errors = []
    for location, template in secret_fields(file.document).items():
        field = ".".join(map(str, location))
        try:
            value = secrets.resolve(template, field, variables, public_if_literal=True)
            if location[-2:] == ("callback", "secret"):
                standard_signer(value)
        except RflowError as error:
            errors.append(f"{field}: {error}" if isinstance(error, BadValue) else str(error))
    if errors:
        raise RflowError("\n".join(errors))
    _ = settings.lease
    session = http_session(variables)
    nodes = Nodes(settings)
    outages = []
    try:
        for signer in project.hd_signers:
            Keyring(variables, session).tree(project, signer)
        for signer in project.keys:
            try:
                await Keyring(variables, session).load(project, signer)
            except SignerUnavailable as error:
                outages.append(str(error))
        found = await asyncio.gather(
            *(nodes.get(project, name).rpc.check_endpoints() for name in project.networks)
        )
    finally:
        await nodes.close()
        await session.close()
    problems = [problem for of_network in found for problem in of_network]
    if wrong := [str(problem) for problem in problems if isinstance(problem, WrongChain)]:
        raise RflowError("\n".join(wrong))
    return outages + [str(problem) for problem in problems]
