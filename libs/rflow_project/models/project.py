"""The whole file, and lookups across it."""

from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from rflow_chain.abi.members import Event, Function
from rflow_project.models.address_sets import AddressSet
from rflow_project.models.base import Model, Name, Text
from rflow_project.models.batch import BatchUse
from rflow_project.models.chain import Contract, Deployment, Network
from rflow_project.models.channels import Channel, Notifications
from rflow_project.models.config import Config, Monitoring
from rflow_project.models.functions import FunctionsHost
from rflow_project.models.signers import Hd, Safe, Signer
from rflow_project.models.workflows import Workflow
from rflow_values.errors import BadValue, declared


class Project(Model):
    name: Text
    """It labels the deployment."""
    config: Config = Field(default_factory=Config)
    networks: dict[Name, Network] = Field(default_factory=dict)
    """By name."""
    signers: dict[Name, Signer] = Field(default_factory=dict)
    """By name."""
    address_sets: dict[Name, Annotated[AddressSet, BeforeValidator(lambda given: given or {})]] = Field(
        default_factory=dict
    )
    """By name."""
    contracts: dict[Name, Contract] = Field(default_factory=dict)
    """By name."""
    vars: dict[str, Any] = Field(default_factory=dict)
    """Plain values for expressions."""
    secrets: dict[Name, Text] = Field(default_factory=dict)
    """Variables that steps may use. Their values are never stored."""
    notifications: Notifications = Field(default_factory=Notifications)
    functions: FunctionsHost | None = None
    workflows: dict[Name, Workflow] = Field(default_factory=dict)
    """By name."""

    def network(self, name: str) -> Network:
        return declared(self.networks, name, "network")

    def network_name(self, chain_id: int) -> str | None:
        return next((name for name, network in self.networks.items() if network.chain_id == chain_id), None)

    @cached_property
    def chain_ids(self) -> set[int]:
        return {network.chain_id for network in self.networks.values()}

    def channel(self, name: str) -> Channel:
        return declared(self.notifications.channels, name, "channel")

    @property
    def incident_channels(self) -> list[str]:
        return self.config.monitoring.notify if self.config.monitoring else []

    @property
    def stall_after(self) -> timedelta:
        return (self.config.monitoring or Monitoring()).indexer_stall_after

    @property
    def check_interval(self) -> timedelta:
        return (self.config.monitoring or Monitoring()).interval

    @property
    def reconcile_every(self) -> timedelta | None:
        return self.config.monitoring.reconcile if self.config.monitoring else None

    def contract(self, name: str) -> Contract:
        return declared(self.contracts, name, "contract")

    def deployment(self, contract: str, network: str) -> Deployment:
        deployments = self.contract(contract).deployments
        if network not in deployments:
            raise BadValue(
                f"{contract} has no deployment on {network}. Add contracts.{contract}.deployments.{network}."
            )
        return deployments[network]

    def only_address(self, contract: str, network: str) -> str:
        if len(found := self.deployment(contract, network).addresses) != 1:
            raise BadValue(f"{contract} has many addresses on {network}. Add `to`, to say which is meant.")
        return found[0]

    @cached_property
    def keys(self) -> list[str]:
        """The signers that have a key of their own."""
        return [name for name, signer in self.signers.items() if signer.source]

    @cached_property
    def safes(self) -> dict[str, Safe]:
        return {name: signer.safe for name, signer in self.signers.items() if signer.safe}

    @cached_property
    def hd_signers(self) -> dict[str, Hd]:
        return {name: signer.hd for name, signer in self.signers.items() if signer.hd}

    @cached_property
    def derived_sets(self) -> dict[str, str]:
        """The set of each `hd` signer that has one."""
        return {each.derive: name for name, each in self.address_sets.items() if each.derive}

    def address_set(self, name: str) -> AddressSet:
        return declared(self.address_sets, name, "address set")

    @cached_property
    def networks_used(self) -> dict[str, set[str | None]]:
        """Where each signer sends, by itself or for a pool or a Safe. None stands for signing."""
        found: dict[str, set[str | None]] = {name: set() for name in self.signers}
        for send in (send for workflow in self.workflows.values() for send in workflow.sends):
            for name in (send.signer, *self.signers[send.signer].keys) if send.signer in self.signers else ():
                found.setdefault(name, set()).add(send.network)
        return found

    @cached_property
    def batch_uses(self) -> list[BatchUse]:
        actions = [action for workflow in self.workflows.values() for action in workflow.sending_actions]
        return list(dict.fromkeys(filter(None, (action.batch_use(self) for action in actions))))

    def networks_of_signer(self, signer: str) -> list[str]:
        """Those that it sends on, or all of them if it sends on none yet."""
        return [name for name in self.networks if name in self.networks_used[signer]] or list(self.networks)

    @cached_property
    def addresses(self) -> dict[str, dict[str, Any]]:
        """`contracts.<name>.<network>`, as expressions see it."""
        return {
            name: {
                network: at[0] if len(at) == 1 else at
                for network, deployment in contract.deployments.items()
                if (at := deployment.address)
            }
            for name, contract in self.contracts.items()
        }

    @cached_property
    def custom_errors(self) -> list[Function]:
        return [error for contract in self.contracts.values() for error in contract.interface.errors]

    @cached_property
    def event_entries(self) -> dict[str, list[Any]]:
        """The entries of every declared ABI for each name of an event."""
        found: dict[str, list[Any]] = {}
        for contract in self.contracts.values():
            for member, entry in contract.interface.json_entries:
                if isinstance(member, Event):
                    found.setdefault(member.name, []).append(entry)
        return found

    @cached_property
    def events_by_topic(self) -> dict[str, list[tuple[Contract, Event]]]:
        found: dict[str, list[tuple[Contract, Event]]] = {}
        for contract in self.contracts.values():
            for event in contract.interface.events:
                found.setdefault(event.topic, []).append((contract, event))
        return found
