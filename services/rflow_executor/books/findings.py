"""Collects what a reconciliation finds."""

from collections.abc import Mapping
from typing import Literal

from rflow_journal.job_documents import BooksReport, Finding
from rflow_runtime.secrets import redact_text

Heading = Literal["differences", "unchecked", "unasked"]
_MOST_LISTED = 1000


def new_report() -> BooksReport:
    counts = {"differences": 0, "unchecked": 0, "unasked": 0}
    return BooksReport(
        ranges=[], holdings=[], transactions=0, differences=[], unchecked=[], unasked=[], counts=counts
    )


class Findings:
    """Those of one network."""

    def __init__(self, report: BooksReport, network: str, signers: Mapping[str, str]) -> None:
        self.report = report
        self._network = network
        self._signers = signers

    def add(
        self,
        heading: Heading,
        kind: str,
        account: str,
        message: str,
        *,
        token: str | None = None,
        amount: int | None = None,
        tx_hash: str | None = None,
        block: int | None = None,
    ) -> None:
        self.report["counts"][heading] += 1
        if len(self.report[heading]) < _MOST_LISTED:
            self.report[heading].append(
                Finding(
                    kind=kind,
                    network=self._network,
                    signer=self._signers.get(account, ""),
                    account=account,
                    token=token,
                    raw_amount=amount,
                    tx_hash=tx_hash,
                    block_number=block,
                    message=redact_text(message),
                )
            )
