"""Writes a drawn project out as the document of a project file."""

from tests.integration.model import tags
from tests.integration.model.chains import FINAL_DEPTH
from tests.integration.model.workflows import MOST_COUNTED, PERIOD, SENDS, SILENCE, TIMEOUT

_ORDER = "event Order(uint256 id, uint256 amount)"
_ABIS = {
    "Desk": [_ORDER, "event Delivery(uint256 key, uint256 amount)", "event Opened(address branch)"],
    "Branch": [_ORDER],
    "Coin": [
        "function transfer(address to, uint256 amount) returns (bool)",
        "event Transfer(address indexed from, address indexed to, uint256 value)",
    ],
    "Bank": [
        "function pay(address tag, uint256 amount)",
        "event Paid(address tag, uint256 amount, uint256 quote)",
        "event Declined(address tag)",
    ],
    "Switchboard": ["function quote() view returns (uint256)"],
}


def _expression(text):
    return f"${{{{ {text} }}}}"


def document(project, chains, sink_url):
    budgets = [
        {"token": token, "amount": str((project.budget or 0) * tags.UNIT), "per": f"{PERIOD}s"}
        for token in ("Coin", "native")
    ]
    policy = {"budgets": budgets} if project.budget else {}
    hot = {"private_key": "${HOT_KEY}", "policy": policy | {"allow_sign": "message"}}
    signers = dict.fromkeys(project.signers, hot)
    if project.has_carriers:
        key, safe = project.signers[0], {"address": chains["main"].safe.address}
        signers |= {
            "other": {"private_key": "${SPARE_KEY}"},
            "desk": {"pool": [key, "other"], "policy": policy},
            "treasury": {"safe": safe | {"module": key}, "policy": policy},
            "board": {
                "safe": safe | {"proposer": key, "service": "${SAFE_SERVICE}", "api_key": "${SAFE_KEY}"},
                "policy": policy,
            },
        }
    tokens = {
        name: {"token": f"${{{name.upper()}_TOKEN}}", "roles": "approver"} for name in project.approvers
    }
    return {
        "name": "model",
        "config": {"audit_reads": False, "tokens": tokens},
        "networks": {name: _network(project, chains[name]) for name in project.networks},
        "signers": signers,
        "contracts": {
            contract: {
                "abi": abi,
                "deployments": {
                    name: _deployment(project, chains[name], contract) for name in project.networks
                },
            }
            for contract, abi in _ABIS.items()
        },
        "functions": {"module": "jobs", "url": "${FUNCTIONS_URL}", "secret": "${HOOK_SECRET}"},
        "vars": {"sink": sink_url, "account": project.account, "limit": project.limit},
        "notifications": {"channels": {"ops": {"webhook": {"url": f"{sink_url}/notices"}}}},
        "workflows": {
            flow.name: _Workflow(project, flow, chains["main"].via).document() for flow in project.flows
        },
    }


def _network(project, chain):
    return {
        "chain_id": chain.chain_id,
        "rpc": chain.url,
        "confirmations": project.confirmations,
        "max_reorg_depth": FINAL_DEPTH,
        "gas": {"bump_after": "5m"},
    }


def _deployment(project, chain, contract):
    if contract == "Branch":
        return {"factory": {"contract": "Desk", "event": "Opened", "arg": "branch"}}
    address = chain.banks[project.bank] if contract == "Bank" else chain.addresses[contract]
    return {"address": address, "start_block": chain.first_block}


class _Workflow:
    def __init__(self, project, flow, via):
        self._via = via
        self._project = project
        self._flow = flow
        self._order = {"manual": "trigger.input", "webhook": "trigger.body"}.get(flow.trigger, "trigger.args")

    def document(self):
        flow = self._flow
        written = {"trigger": self._trigger(), "steps": list(map(self._step, flow.steps)), **flow.options}
        written["liveness"] = {"max_silence": f"{SILENCE}s"}
        if len(flow.lanes) > 1:
            written["matrix"] = {"network": ["main", "far"]}
        if flow.has_callback:
            written["callback"] = {"url": "${CALLBACK_URL}", "secret": "${CALLBACK_SECRET}"}
        if flow.renamed_from:
            written["renamed_from"] = flow.renamed_from
        return written

    def _trigger(self):
        flow = self._flow
        if flow.trigger == "manual":
            return "manual"
        if flow.trigger == "webhook":
            return {"webhook": {"scheme": "bearer", "secret": "${HOOK_SECRET}"}}
        event = {"contract": flow.trigger, "name": "Order", "network": flow.network}
        return {"event": event | {"where": _expression(f"trigger.args.amount >= {flow.least_amount}")}}

    def _step(self, step):
        test = {"below": "<", "above": ">="}.get(step.condition)
        until = (
            "output.result > 0"
            if step.kind == "read"
            else "output.result.ready"
            if step.is_python
            else "output.body.ready"
        )
        options = {
            "if": test and _expression(f"{self._order}.amount {test} vars.limit"),
            "for_each": len(step.items) > 1 and {"items": list(step.items), "parallel": step.parallel},
            "approval": step.approvals and {"required": step.approvals, "timeout": f"{PERIOD}s"},
            "cooldown": step.has_cooldown and {"period": f"{PERIOD}s"},
            "retry": step.retries and {"attempts": 2},
            "poll": step.polls and {"until": _expression(until), "every": "2m", "timeout": f"{TIMEOUT}s"},
            "on_failure": step.on_failure,
            "compensate": step.compensate
            and ("none" if step.compensate == "none" else self._action(step, step.compensate, undo=1)),
        }
        chosen = {key: value for key, value in options.items() if value}
        return {"id": step.id, **self._action(step, step.kind, undo=0), **chosen}

    def _action(self, step, kind, undo):
        if kind == "sign":
            return {"sign": {"signer": self._project.signers[0], "message": {"raw": self._tag(step, undo)}}}
        if kind in SENDS:
            return {"send_transaction": self._send(step, kind, undo)}
        if kind == "post" and step.is_python:
            return {"python": {"function": "post", "args": {"tag": self._tag(step, undo)}}}
        if kind == "post":
            return {"http_call": {"url": "${{ vars.sink }}/calls", "body": {"tag": self._tag(step, undo)}}}
        if kind == "signal":
            return {"wait_for": {"signal": "go", "timeout": f"{PERIOD}s"}}
        if kind == "wait":
            return {"wait_for": self._wait(step)}
        return {
            kind: {
                "delay": "5m",
                "counter": {"add": _expression(f"{self._order}.amount"), "max": MOST_COUNTED},
                "state": {"key": "turn", "default": 0, "set": "${{ previous + 1 }}"},
                "read": {"network": "main", "contract": "Switchboard", "function": "quote"},
                "set": {"account": "${{ vars.account }}"},
                "assert": {"that": "${{ vars.account % 3 != 2 }}"},
                "notify": {"channels": "ops", "message": "an order is under way"},
            }[kind]
        }

    def _wait(self, step):
        key = f"{self._order}.id" + (" // 2" if step.is_by_pairs else "")
        return {
            "event": {"contract": "Desk", "name": "Delivery", "network": step.network},
            "match": {"key": _expression(f"{self._flow.number} * 100 + {key}")},
            "timeout": f"{TIMEOUT}s",
            "on_timeout": "proceed" if step.proceeds else "fail",
            "shared": len(self._flow.lanes) > 1,
        }

    def _send(self, step, kind, undo):
        tag = self._tag(step, undo)
        amount = f"{self._order}.amount * {tags.UNIT}"
        send = {
            "network": "${{ matrix.network }}" if step.network == "lane" else step.network,
            "signer": step.signer if isinstance(step.signer, str) else self._project.signers[step.signer],
        }
        if step.is_batched:
            send["batch"] = {"max": 3, "wait": "3s", "via": self._via}
        if step.expires:
            send["expires_after"] = f"{TIMEOUT}s"
        if step.expects:
            send["expect"] = {"event": "Paid", "not_event": "Declined"}
        if kind == "native":
            return send | {"to": tag, "value": _expression(amount)}
        if step.is_raw:
            word = _expression(f"abi_encode(['uint256'], [{amount}]) | replace('0x', '')")
            data = f"0xa9059cbb{'0' * 24}{tag.removeprefix('0x')}{word}"
            return send | {"to": "${{ contracts.Coin.main }}", "data": data}
        contract, function = ("Coin", "transfer") if kind == "token" else ("Bank", "pay")
        return send | {"contract": contract, "function": function, "args": [tag, _expression(amount)]}

    def _tag(self, step, undo):
        flow = self._flow
        earlier = flow.steps[: flow.steps.index(step)]
        wait = flow.wait in earlier and f"steps.{flow.wait.id}"
        return tags.template(
            flow=flow.number,
            generation=flow.generation,
            order=f"{self._order}.id",
            lane=len(flow.lanes) > 1 and "1 if matrix.network == 'main' else 2",
            account="vars.account",
            amount=f"{self._order}.amount",
            heard=wait and f"{tags.TIMED_OUT} if {wait}.timed_out else {wait}.args.amount",
            quote=flow.quoted in earlier and f"steps.{flow.quoted.id}.events[0].args.quote",
            step=step.number,
            item=len(step.items) > 1 and "item",
            undo=undo,
        )
