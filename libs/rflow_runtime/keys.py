"""The signers whose keys this process can reach."""

import asyncio
from collections.abc import Mapping

import aiohttp

from rflow_chain.signers.base import Signer, SignerUnavailable
from rflow_chain.signers.key_tree import KeyTree
from rflow_chain.signers.local import LocalSigner, open_keystore, open_mnemonic
from rflow_chain.signers.web3signer import Web3Signer
from rflow_project.models.project import Project
from rflow_project.models.signers import AwsKms, Hd, Keystore, Mnemonic, RemoteKey
from rflow_runtime import secrets
from rflow_values.errors import BadValue, RflowError, declared


class Keyring:
    def __init__(self, variables: Mapping[str, str], session: aiohttp.ClientSession) -> None:
        self._variables = variables
        self._session = session
        self._signers: dict[object, Signer] = {}
        self._trees: dict[Hd, KeyTree] = {}

    @property
    def addresses(self) -> list[str]:
        """Of the keys that have been reached, in an order that replicas share."""
        return [signer.address for _, signer in sorted(self._signers.items(), key=lambda pair: str(pair[0]))]

    def get(self, project: Project, name: str) -> Signer:
        """A key that takes time to reach must have been loaded."""
        source = declared(project.signers, name, "signer").source
        if source not in self._signers:
            if not isinstance(source, str):
                raise SignerUnavailable(f"the key of signer {name} has not been reached yet")
            key = secrets.resolve(source, field := f"signers.{name}.private_key", self._variables)
            secrets.hide(key.removeprefix("0x"))
            try:
                self._signers[source] = LocalSigner(key)
            except BadValue as error:
                raise RflowError(f"{field} reads {source}, but {error}") from None
        return self._signers[source]

    async def load(self, project: Project, name: str) -> Signer:
        source = project.signers[name].source
        if source and source not in self._signers and not isinstance(source, str):
            try:
                self._signers[source] = await self._reach(source, f"signers.{name}")
            except BadValue as error:
                raise RflowError(f"signer {name}: {error}") from None
            except SignerUnavailable as error:
                raise SignerUnavailable(f"signer {name}: {error}") from None
        return self.get(project, name)

    def tree(self, project: Project, name: str) -> KeyTree:
        """The keys of an `hd` signer. Opening its phrase takes a few milliseconds, once."""
        hd = project.hd_signers[name]
        if hd not in self._trees:
            phrase = secrets.resolve(hd.phrase, f"signers.{name}.hd.phrase", self._variables)
            try:
                self._trees[hd] = KeyTree(phrase, hd.path)
            except BadValue as error:
                raise RflowError(f"signer {name}: {error}") from None
        return self._trees[hd]

    async def _reach(self, source: Keystore | AwsKms | RemoteKey | Mnemonic, field: str) -> Signer:
        if isinstance(source, Keystore):
            return await asyncio.to_thread(
                open_keystore, source.path, secrets.resolve(source.password, field, self._variables)
            )
        if isinstance(source, Mnemonic):
            phrase = secrets.resolve(source.phrase, f"{field}.mnemonic.phrase", self._variables)
            return await asyncio.to_thread(open_mnemonic, phrase, source.whole_path)
        if isinstance(source, AwsKms):
            from rflow_chain.signers.aws_kms import KmsSigner

            return await KmsSigner.connect(source.key_id, source.region, source.endpoint_url)
        url = secrets.resolve(source.url, field, self._variables, public_if_literal=True)
        return await Web3Signer.connect(self._session, url, source.address)
