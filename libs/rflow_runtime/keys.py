"""The signers whose keys this process can reach."""

from collections.abc import Mapping

from rflow_chain.signers import PrivateKeySigner, Signer
from rflow_project.models.project import Project, declared
from rflow_runtime import secrets
from rflow_values.errors import BadValue, RflowError


class Keyring:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._signers: dict[str, Signer] = {}

    def get(self, project: Project, name: str) -> Signer:
        reference, field = (
            declared(project.signers, name, "signer").private_key,
            f"signers.{name}.private_key",
        )
        if reference not in self._signers:
            key = secrets.resolve(reference, field, self._variables)
            secrets.hide(key.removeprefix("0x"))
            try:
                self._signers[reference] = PrivateKeySigner(key)
            except BadValue as error:
                raise RflowError(f"{field} reads {reference}, but {error}") from None
        return self._signers[reference]
