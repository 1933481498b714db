"""What a signer's policy allows. Whatever cannot be recognised is denied."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from rflow_chain.hexes import is_hex, to_address
from rflow_chain.permits import may_be_permit
from rflow_chain.records import Call
from rflow_chain.tokens import has_token_selector, token_move
from rflow_engine.runs.failures import ErrorKind, error_record
from rflow_engine.sends.proof import call_of
from rflow_engine.sets import members
from rflow_engine.triggers.sources import FactorySource
from rflow_journal import factories
from rflow_journal.address_sets import Member
from rflow_journal.base import Connection
from rflow_journal.documents import DecodedCall, ErrorRecord
from rflow_journal.sends import NewSend
from rflow_journal.statuses import Carriage
from rflow_project.expressions.helpers import format_units
from rflow_project.expressions.set_questions import Question
from rflow_project.models.policy import Budget, Policy, Signable
from rflow_project.models.project import Project
from rflow_values import exact_json
from rflow_values.durations import duration_text


@dataclass(frozen=True)
class Directory:
    """The addresses that a policy's names stand for on one network."""

    project: Project
    addresses: dict[str, set[str]]

    @classmethod
    def fixed(cls, project: Project, network: str) -> "Directory":
        """The directory without any factory's children."""
        deployed = {
            name: each.deployments[network]
            for name, each in project.contracts.items()
            if network in each.deployments
        }
        return cls(project, {name: set(deployment.addresses) for name, deployment in deployed.items()})

    @classmethod
    async def load(
        cls, db: Connection, project: Project, network: str, found: Iterable[NewSend]
    ) -> "Directory":
        """The directory for these sends. Of factories and address sets, it has only the addresses that they involve."""
        involved = {address for send in found for address in (send.to, send.recipient)}
        directory = cls.fixed(project, network)
        for name, addresses in directory.addresses.items():
            if factory := FactorySource.of(project, name, network):
                addresses.update(await factories.children(db, factory.parent.chain_id, factory.key, involved))
        named = [name for name, each in project.address_sets.items() if each.allow_in_policy]
        found_members = await members.find(
            db, [Question(name, each.lower()) for name in named for each in involved]
        )
        directory.add_members(found_members)
        return directory

    def add_members(self, found: Mapping[Question, Member]) -> None:
        for (name, address), member in found.items():
            if not member.is_removed and self.project.address_set(name).allow_in_policy:
                self.addresses.setdefault(name, set()).add(to_address(address))

    def places(self, name: str) -> set[str]:
        """The addresses that this name or address stands for."""
        return {to_address(name)} if is_hex(name) else self.addresses.get(name, set())

    def is_among(self, address: str, entries: Collection[str] | None) -> bool:
        """Whether any of these names and addresses stands for the address."""
        addresses, names = _addresses_and_names(tuple(entries or ()))
        return address in addresses or any(address in self.addresses.get(name, ()) for name in names)

    def allows_function(self, reference: str, call: Call) -> bool:
        """Whether the call is of the function that a reference such as Vault.pause names."""
        contract, _, function = reference.rpartition(".")
        return (
            call.to in self.places(contract)
            and call.data[:4] == self.project.contract(contract).interface.function(function).selector
        )


@lru_cache(maxsize=256)
def _addresses_and_names(entries: tuple[str, ...]) -> tuple[frozenset[str], tuple[str, ...]]:
    """A payroll's list is long, and is asked of each payment while a freeze would have to wait."""
    addresses = frozenset(to_address(entry) for entry in entries if is_hex(entry))
    return addresses, tuple(entry for entry in entries if not is_hex(entry))


def denial(policy: Policy, directory: Directory, call: Call) -> str | None:
    """Why the call is not allowed, budgets aside, or None if it is."""
    move = token_move(call.data)
    is_target = directory.is_among(call.to, policy.allow_to)
    if policy.allow_to is not None and not is_target:
        return f"{call.to} is not in allow_to"
    if policy.allow_functions is not None:
        if not (call.data or is_target or directory.is_among(call.to, policy.allow_recipients)):
            return f"a plain transfer is not in allow_functions, and {call.to} is not in allow_to or allow_recipients"
        if call.data and not any(directory.allows_function(name, call) for name in policy.allow_functions):
            return f"the function 0x{call.data[:4].hex()} of {call.to} is not in allow_functions"
    # A token may read calldata that is cut short, and move an amount that no budget would count.
    if has_token_selector(call.data) and move is None:
        return "the calldata looks like a token transfer, but does not decode as one"
    paid = [*([call.to] if call.value else ()), *([move.recipient] if move else ())]
    if policy.allow_recipients is not None and (
        stranger := next((to for to in paid if not directory.is_among(to, policy.allow_recipients)), None)
    ):
        return f"{stranger} is not in allow_recipients"
    if policy.max_value is not None and call.value > policy.max_value:
        return f"a value of {format_units(call.value)} native coin is above max_value, {format_units(policy.max_value)}"
    return None


def signing_denial(policy: Policy, directory: Directory, call: DecodedCall) -> str | None:
    """Why the signature is not allowed, budgets aside, or None if it is."""
    signs = call["signs"]
    if not any(_covers(signable, directory, call) for signable in policy.allow_sign):
        where = f" for the domain {exact_json.dumps(signs['domain'])}" if signs["domain"] else ""
        return f"{signs['type']}{where} is not in allow_sign"
    if not may_be_permit(signs["type"]) or not (policy.budgets or policy.allow_recipients is not None):
        return None
    if signs["permit"] is None:
        return "it looks like a permit, but is not one of those that rflow can read"
    if not call["network"]:
        return "it is a permit for no declared network, so no limit could count it"
    recipient = signs["permit"]["recipient"]
    if policy.allow_recipients is not None and not directory.is_among(recipient, policy.allow_recipients):
        return f"{recipient} is not in allow_recipients"
    return None


def _covers(signable: Signable, directory: Directory, call: DecodedCall) -> bool:
    domain = call["signs"]["domain"]
    if signable.type != call["signs"]["type"] or (domain is None) != (signable.domain is None):
        return False
    if domain is None:
        return True
    if isinstance(signable.domain, dict):
        return signable.domain.items() <= domain.items()
    # The same address on a chain that the file does not declare may be any contract.
    return bool(call["network"]) and domain.get("verifyingContract") in directory.places(signable.domain)


def signers_of(send: NewSend) -> list[str]:
    """The signers whose policies apply to it: the one that its step names, and a pool's member."""
    if send.is_carrier:  # its payments have answered to theirs
        return []
    return [send.signer, send.pool["members"][send.sender]] if send.pool else [send.signer]


def refusal(send: NewSend, signer: str, directory: Directory) -> ErrorRecord | None:
    """The error of a send that this signer's policy denies, budgets aside."""
    rules = directory.project.signers[signer].policy
    if send.carriage == Carriage.SIGNATURE:
        why = signing_denial(rules or Policy(), directory, send.call)
    else:
        call = replace(call_of(send), data=b"") if send.is_top_up else call_of(send)  # its mark calls nothing
        why = denial(rules, directory, call) if rules else None
    return denied(signer, why) if why else None


def budget_tokens(budget: Budget, directory: Directory) -> set[str] | None:
    """The addresses of the tokens that a budget counts, or None for native coin."""
    return None if budget.token == "native" else directory.places(budget.token)


def amount_counted(send: NewSend, tokens: Collection[str] | None) -> int:
    """How much of these tokens the send spends, or of native coin for None."""
    if tokens is None:
        return send.value
    return send.amount or 0 if send.to in tokens else 0


def budget_denial(budget: Budget, spent: int, amount: int, decimals: int | None) -> str | None:
    """Why this amount cannot go on top of what the window has spent, or None if it fits."""
    left = budget.amount - spent
    if amount <= left:
        return None
    name = "native coin" if budget.token == "native" else budget.token
    wanted, free, whole = (
        format_units(each, decimals or 0) for each in (amount, max(left, 0), budget.amount)
    )
    unit = f"units of {name}" if decimals is None else name
    return f"it spends {wanted} {unit}, and the budget has {free} of {whole} per {duration_text(budget.per)} left"


def denied(signer: str, why: str) -> ErrorRecord:
    """The error of a send that the signer's policy denies."""
    return error_record(ErrorKind.POLICY_DENIED, f"the policy of {signer} denies this: {why}")
