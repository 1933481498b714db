"""A stand-in for the Safe Transaction Service.

Its routes, checks and replies follow safe-global/safe-transaction-service at 3e0199c4: `history/views_v2.py`,
`serializers.py`, `filters.py` and `pagination.py`. Hashes and owners come from the Safe itself.
"""

import json

from aiohttp import web
from eth_account import Account

from tests.support.safes import NOBODY

API_KEY = "the-key-of-the-safe-service"
_NUMBERS = ("value", "operation", "safeTxGas", "baseGas", "gasPrice", "nonce")
_FIELDS = (
    "to",
    "value",
    "data",
    "operation",
    "safeTxGas",
    "baseGas",
    "gasPrice",
    "gasToken",
    "refundReceiver",
    "nonce",
)


class SafeService:
    def __init__(self, safe):
        self.safe = safe
        self.proposals = {}  # by hash, oldest first
        self.delegates = []
        self.executed = {}  # the transaction's hash, by the proposal's
        self.status = None  # with which it answers everything
        self.unread = []  # the fields of each that has been posted

    def open(self):
        """The fields of each proposal that is still to be decided."""
        nonce = self.safe.nonce
        return [found["fields"] for found in self.proposals.values() if found["fields"][-1] >= nonce]

    def add(self, fields, sender, origin="{}"):
        owners = self.safe.contract.functions.getOwners().call()
        by = {"proposer": sender, "proposedByDelegate": None}
        if sender not in owners:
            by = {"proposer": owners[0], "proposedByDelegate": sender}
        new = {"fields": fields, "origin": origin, "signatures": {}, **by}
        return self.proposals.setdefault("0x" + self.safe.hash_of(fields).hex(), new)

    def confirm(self, owner, fields, as_message=False):
        self.add(fields, owner.address)["signatures"][owner.address] = self.safe.signature(
            owner, fields, as_message
        )

    async def handle(self, request):
        if self.status or request.headers.get("Authorization") != f"Bearer {API_KEY}":
            return web.Response(status=self.status or 401)
        query = request.query
        match request.method, request.path.split("/")[1:]:
            case "POST", ["api", "v2", "safes", self.safe.address, "multisig-transactions", ""]:
                why = self._take(await request.json())
                return (
                    web.json_response({"nonFieldErrors": [why]}, status=422)
                    if why
                    else web.Response(status=201)
                )
            case "GET", ["api", "v2", "safes", self.safe.address, "multisig-transactions", ""]:
                found = [
                    each
                    for each in map(self._shown, self.proposals)
                    if int(each["nonce"]) >= int(query.get("nonce__gte", 0))
                ]
                found.sort(key=lambda each: int(each["nonce"]), reverse=query.get("ordering") != "nonce")
                return _page(found, query)
            case "GET", ["api", "v2", "multisig-transactions", safe_tx_hash, ""] if (
                safe_tx_hash in self.proposals
            ):
                return web.json_response(self._shown(safe_tx_hash))
            case "GET", ["api", "v2", "delegates", ""]:
                found = [
                    {"safe": self.safe.address, "delegate": each}
                    for each in self.delegates
                    if each == query["delegate"]
                ]
                return _page(found, query)
        return web.json_response({"detail": "Not found."}, status=404)

    def _take(self, body):
        given = body | {name: int(body[name]) for name in _NUMBERS} | {"data": body["data"] or "0x"}
        fields = tuple(
            given[name] or NOBODY if name in ("gasToken", "refundReceiver") else given[name]
            for name in _FIELDS
        )
        safe_tx_hash = self.safe.hash_of(fields)
        owners = self.safe.contract.functions.getOwners().call()
        signature = bytes.fromhex(body["signature"][2:])
        if body["contractTransactionHash"] != "0x" + safe_tx_hash.hex():
            return "the hash does not match"
        if given["nonce"] < self.safe.nonce:
            return "the nonce is executed already"
        if body["sender"] not in (*owners, *self.delegates):
            return "the sender is no owner or delegate"
        if Account._recover_hash(safe_tx_hash, signature=signature) != body["sender"]:
            return "the signature is not the sender's"
        proposal = self.add(fields, body["sender"], json.dumps(json.loads(body["origin"])))
        if body["sender"] in owners:
            proposal["signatures"].setdefault(body["sender"], signature)
        self.unread.append(fields)
        return None

    def _shown(self, safe_tx_hash):
        found = self.proposals[safe_tx_hash]
        fields = {
            name: value if name == "operation" else str(value)
            for name, value in zip(_FIELDS, found["fields"], strict=True)
        }
        return {
            **fields,
            **{name: found[name] for name in ("origin", "proposer", "proposedByDelegate")},
            "safe": self.safe.address,
            "safeTxHash": safe_tx_hash,
            "transactionHash": self.executed.get(safe_tx_hash),
            "isExecuted": safe_tx_hash in self.executed,
            "confirmations": [
                {"owner": owner, "signature": "0x" + each.hex()}
                for owner, each in found["signatures"].items()
            ],
        }


def _page(found, query):
    start = int(query.get("offset", 0))
    return web.json_response(
        {"count": len(found), "results": found[start : start + min(int(query.get("limit", 100)), 200)]}
    )
