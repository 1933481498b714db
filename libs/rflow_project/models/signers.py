"""Signers: where each one's key is, and what it may sign."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from rflow_project.models.base import Address, Amount, Many, Model, Period, SecretName, Text
from rflow_project.models.chain import SecretUrl


class Keystore(Model):
    path: Text
    """A version 3 keystore, as geth and Foundry write."""
    password: SecretName


class AwsKms(Model):
    key_id: Text
    region: Text | None = None
    endpoint_url: Text | None = None


class RemoteKey(Model):
    url: SecretUrl
    address: Address | None = None
    """Needed when the server has several keys."""


class Budget(Model):
    token: Text
    """native, a contract's name or an address."""
    network: Text | None = None
    """By default the amount holds on each network apart."""
    amount: Amount
    per: Period


class Policy(Model):
    allow_to: Many[Text] | None = None
    """Contracts' names, or addresses."""
    allow_functions: Many[Text] | None = None
    """Such as Vault.pause."""
    allow_recipients: Many[Text] | None = None
    """Of native coin, ERC-20 transfers and approvals."""
    max_value: Amount | None = None
    budgets: Many[Budget] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _empty_lists_allow_nothing(cls, data: Any) -> Any:
        """Commenting out the last entry of a list must not lift the limit."""
        if not isinstance(data, dict):
            return data
        return {
            key: [] if value is None and key.startswith("allow_") else value for key, value in data.items()
        }


class Signer(Model):
    private_key: SecretName | None = None
    keystore: Keystore | None = None
    aws_kms: AwsKms | None = None
    web3signer: RemoteKey | None = None
    min_balance: Amount | None = None
    """A balance below this opens an incident."""
    policy: Policy | None = None

    @cached_property
    def source(self) -> str | Keystore | AwsKms | RemoteKey:
        """Where the key is."""
        found: str | Keystore | AwsKms | RemoteKey = getattr(
            self, self.one_of("private_key", "keystore", "aws_kms", "web3signer", what="key")
        )
        return found

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        _ = self.source
        return self
