"""How a step's payments may share a transaction with others."""

from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import PlainValidator

from rflow_chain.hexes import is_hex, to_address
from rflow_project.models.base import Duration, Model, Text, accepting, whole_number

if TYPE_CHECKING:
    from rflow_project.models.project import Project

MAX_BATCH = 500


class Batch(Model):
    max: Annotated[int, PlainValidator(whole_number(1, MAX_BATCH)), accepting("integer", "string")] = 50
    """The most payments in one transaction."""
    wait: Duration = timedelta(seconds=2)
    """How long a payment waits for its batch to fill."""
    via: Text | None = None
    """The name or address of a contract with Disperse's interface. A Safe needs none."""

    def via_on(self, project: "Project", network: str) -> str | None:
        if self.via is None:
            return None
        return to_address(self.via) if is_hex(self.via) else project.only_address(self.via, network)


class BatchUse(NamedTuple):
    """Payments that a step batches, as far as the file says."""

    signer: str
    network: str
    via: str | None
    is_coin: bool
    token: str | None
