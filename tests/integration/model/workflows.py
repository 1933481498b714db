"""Draws a small project. A sequence has one theme, which makes the features that it needs more likely."""

from dataclasses import dataclass, field

SENDS = ("token", "call", "native", "sign")
EFFECTS = (*SENDS, "post")
# In seconds.
TIMEOUT = 600
WINDOW = 1800
PERIOD = 3600
SILENCE = 10**6  # longer than any sequence

MOST_COUNTED = 12

_RATES = {
    "branch": 0.15,
    "wait": 0.15,
    "quote": 0.1,
    "post": 0.35,
    "other": 0.25,
    "items": 0.15,
    "poll": 0.15,
    "approval": 0.07,
    "compensate": 0.6,
    "cooldown": 0.05,
    "expect": 0.4,
    "rollback": 0.25,
    "on_reorg": 0.25,
    "concurrency": 0.1,
    "budget": 0.1,
    "matrix": 0.1,
    "far": 0.15,
    "request": 0.2,
    "second flow": 0.12,
    "python": 0.25,
    "callback": 0.25,
    "counter": 0.1,
    "state": 0.08,
    "signal": 0.06,
    "batch": 0.1,
    "desk": 0.06,
    "treasury": 0.06,
    "board": 0.05,
    "sign": 0.06,
}
THEMES = {
    "replays": {"branch": 0.8, "post": 0.6},
    "rollbacks": {"compensate": 0.95, "rollback": 0.6, "post": 0.7, "poll": 0.35},
    "edits": {"compensate": 0.95, "post": 0.5},
    "tokens": {"items": 0.35, "expect": 0.8, "compensate": 0.8},
    "reorgs": {"quote": 0.4, "post": 0.5, "request": 0, "compensate": 0.8, "rollback": 0.4},
    "waits": {"wait": 1, "request": 0.1, "compensate": 0.9, "rollback": 0.5},
    "limits": {"budget": 0.8, "cooldown": 0.25, "other": 0.1},
    "freezes": {"other": 0.1},
    "approvals": {"approval": 0.7},
    "rivals": {"concurrency": 1, "request": 0, "approval": 0.3, "wait": 0.4},
    "batches": {"batch": 1, "items": 0.6, "treasury": 0.3, "board": 0.15, "request": 0.1, "budget": 0.25},
    "safes": {"board": 0.7, "treasury": 0.7, "batch": 0.4, "items": 0.3, "budget": 0.25},
    "pools": {"desk": 0.9, "items": 0.4, "batch": 0.25, "budget": 0.4, "sign": 0.3, "compensate": 0.8},
    "backends": {"callback": 1, "counter": 0.85, "state": 0.4, "signal": 0.3, "request": 0.6},
}


@dataclass
class Step:
    number: int
    kind: str
    renames: int = 0
    network: str = "main"  # or far, or lane for the matrix's
    signer: int | str = 0  # which of the key's names, or else a pool's or a Safe's
    is_batched: bool = False
    condition: str | None = None
    items: tuple = (0,)
    parallel: int = 1
    compensate: str | None = None  # none, or the kind of its compensation
    approvals: int = 0
    on_failure: str | None = None
    has_cooldown: bool = False
    retries: bool = False
    polls: bool = False
    expects: bool = False
    expires: bool = False
    is_raw: bool = False
    is_quoted: bool = False  # later steps use the quote that it logs
    proceeds: bool = False  # on a time-out
    is_by_pairs: bool = False  # a wait that two orders share a key for
    is_added: bool = False  # by an edit
    is_python: bool = False  # its posts are calls of a function

    @property
    def id(self):
        return f"s{self.number}" + (f"r{self.renames}" if self.renames else "")


@dataclass
class Flow:
    number: int
    trigger: str  # Desk, Branch, manual or webhook
    network: str
    steps: list
    lanes: tuple
    least_amount: int
    options: dict
    renames: int = 0
    generation: int = 0
    renamed_from: str | None = None
    has_callback: bool = False

    @property
    def name(self):
        return f"w{self.number}g{self.generation}r{self.renames}"

    @property
    def wait(self):
        return self.step_of("wait")

    @property
    def quoted(self):
        return next((step for step in self.steps if step.is_quoted), None)

    def step_of(self, kind):
        return next((step for step in self.steps if step.kind == kind), None)

    def delivery_key(self, order):
        return self.number * 100 + (order // 2 if self.wait.is_by_pairs else order)


@dataclass
class Project:
    confirmations: int
    budget: int | None  # in units, of the token and of native coin alike
    flows: list = field(default_factory=list)
    steps: dict = field(default_factory=dict)  # by number, with those that an edit has removed
    signers: list = field(default_factory=lambda: ["hot", "spare"])
    approvers: list = field(default_factory=lambda: ["ann", "ben", "cat"])
    account: int = 1
    limit: int = 5
    bank: int = 0  # which of the two deployments

    @property
    def networks(self):
        used = {part.network for part in (*self.flows, *self.steps.values())}
        return ["main"] if used == {"main"} else ["main", "far"]

    @property
    def has_carriers(self):
        return any(isinstance(step.signer, str) for step in self.steps.values())

    def add_step(self, kind, **options):
        step = Step(len(self.steps) + 1, kind, **options)
        self.steps[step.number] = step
        return step


class Drawing:
    def __init__(self, random, theme):
        self._random = random
        self._rates = _RATES | THEMES[theme]

    def _has(self, feature):
        return self._random.random() < self._rates[feature]

    def _one_in(self, count):
        return self._random.randrange(count) == 0

    def project(self):
        budget = self._random.choice([9, 12]) if self._has("budget") else None
        project = Project(confirmations=int(self._one_in(6)), budget=budget)
        for number in range(1, 2 + self._has("second flow")):
            project.flows.append(self._flow(project, number))
        return project

    def _flow(self, project, number):
        choice = self._random.choice
        lanes = (1, 2) if self._has("matrix") else (0,)
        networks = ["main", "lane"] if len(lanes) > 1 else ["main", "far"] if self._has("far") else ["main"]
        trigger = choice(["manual", "webhook"] if self._has("request") else ["Desk", "Desk", "Branch"])
        return Flow(
            number,
            trigger,
            network="far" if "far" in networks and self._one_in(2) else "main",
            steps=self._steps(project, networks),
            lanes=lanes,
            least_amount=2 if self._one_in(6) else 0,
            options=self._options(),
            has_callback=self._has("callback"),
        )

    def _options(self):
        choice = self._random.choice
        options = {
            "on_failure": "rollback"
            if self._has("rollback")
            else choice(["dead_letter"] * 6 + ["drop", "halt"]),
            "on_reorg": "rollback" if self._has("on_reorg") else "halt",
            "on_definition_change": choice(["dead_letter", "finish"]),
            "rollback_window": choice([f"{WINDOW}s", "unlimited"]),
        }
        if self._has("concurrency"):
            options["concurrency"] = {
                "key": "all",
                "on_conflict": choice(["queue", "skip", *["supersede"] * 3]),
            }
        if self._one_in(12):
            options["circuit_breaker"] = {"failure_threshold": 2}
        return options

    def _steps(self, project, networks):
        choice = self._random.choice
        conditions = ["below", "above"] if self._has("branch") else choice([[None], [None], [None, None]])
        steps = [self.send(project, networks, condition) for condition in conditions]

        def insert(step):
            steps.insert(self._random.randint(0, len(steps)), step)

        if self._has("quote"):
            steps.insert(0, project.add_step("call", is_quoted=True, compensate=choice(["call", "none"])))
        if self._has("post"):
            insert(self.post(project))
        if self._has("other"):
            kind = choice(["delay", "delay", "read", "set", "assert", "notify"])
            insert(project.add_step(kind, polls=kind == "read" and self._one_in(2)))
        if self._has("wait"):
            network = choice([name for name in networks if name != "lane"])
            wait = project.add_step("wait", network=network, proceeds=self._one_in(2))
            wait.is_by_pairs = self._one_in(4)
            steps.insert(self._random.randrange(len(steps)), wait)
        if self._has("state"):
            insert(project.add_step("state"))
        for kind in ("signal", "counter"):
            if self._has(kind):
                steps.insert(0, project.add_step(kind))
        return steps

    def send(self, project, networks, condition=None):
        choice = self._random.choice
        kind = choice(["token"] * 4 + ["call"] * 2 + ["native"])
        if self._has("sign"):
            approvals = int(self._has("approval"))
            compensate = choice([None, "none", "post"])
            return project.add_step(
                "sign",
                condition=condition,
                compensate=compensate,
                approvals=approvals,
                **self._step_options(),
            )
        signer = next(filter(self._has, ("board", "treasury", "desk")), int(self._one_in(4)))
        return project.add_step(
            kind,
            network="main" if signer == "board" else choice(networks),
            signer=signer,
            is_batched=kind != "call" and self._has("batch"),
            condition=condition,
            compensate=choice([kind] * 6 + ["post", "none"]) if self._has("compensate") else None,
            approvals=choice([1, 1, 2]) if self._has("approval") else 0,
            has_cooldown=self._has("cooldown"),
            expects=kind == "call" and self._has("expect"),
            expires=self._one_in(3 if signer == "board" else 8),
            is_raw=kind == "token" and self._one_in(4),
            **self._step_options(),
        )

    def post(self, project):
        compensate = self._random.choice(["post", "post", "token"]) if self._has("compensate") else None
        polls = self._has("poll")
        options = {} if polls else self._step_options()
        return project.add_step(
            "post", compensate=compensate, polls=polls, is_python=self._has("python"), **options
        )

    def _step_options(self):
        options = {
            "on_failure": self._random.choice([None] * 10 + ["continue", "dead_letter"]),
            "retries": self._one_in(8),
        }
        if self._has("items"):
            options |= {"items": (1, 2), "parallel": self._random.choice([1, 2, 2])}
        return options
