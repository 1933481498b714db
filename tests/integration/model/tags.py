"""Every payment and call carries a tag: an address whose digits say who made it, and from which values."""

import re
from typing import NamedTuple

UNIT = 10**22 + 1  # no float holds a multiple of it
TIMED_OUT = 1  # `heard`, after a wait that timed out
_PREFIX = "777" + "0" * 18
_WIDTHS = {
    "flow": 1,
    "generation": 1,
    "order": 2,
    "lane": 1,
    "account": 2,
    "amount": 2,
    "heard": 3,
    "quote": 3,
    "step": 2,
    "item": 1,
    "undo": 1,
}


class Subject(NamedTuple):
    """What one lineage is for."""

    flow: int
    generation: int
    order: int
    lane: int


class Tag(NamedTuple):
    flow: int
    generation: int  # how often its workflow had been renamed without `renamed_from`
    order: int
    lane: int  # its place in the matrix
    account: int  # vars.account
    amount: int  # from the trigger
    heard: int  # from an earlier wait, or 0
    quote: int  # from an earlier send's event, or 0
    step: int  # a number that outlasts renames
    item: int
    undo: int

    @property
    def subject(self):
        return Subject(*self[:4])

    @property
    def payment(self):
        """What may take effect only once."""
        return (self.flow, self.order, self.lane, self.step, self.item, self.undo)

    @property
    def job(self):
        return (self.step, self.item)

    @property
    def slot(self):
        return slot_of(self.step, self.item, self.undo)


def slot_of(step, item, undo):
    """The last digits of a tag as the contracts read them."""
    return int(f"{step}{item}{undo}", 16)


def step_in(slot):
    return int(f"{slot:x}"[:-2])


def template(**fields):
    """The text that renders to a tag, from an expression for each field."""
    terms = []
    scale = 1
    for name, width in reversed(_WIDTHS.items()):
        if fields[name]:
            terms.append(f"({fields[name]}) * {scale}")
        scale *= 10**width
    return f"0x${{{{ {int(_PREFIX) * scale} + {' + '.join(terms)} }}}}"


def tags_in(text):
    fields = "".join(rf"(\d{{{width}}})" for width in _WIDTHS.values())
    return [Tag(*map(int, found)) for found in re.findall(_PREFIX + fields, text)]


def job_of(step_key):
    """The step's number and the item, from a key such as s12, s12r1/item/2 or s12/undo."""
    step, item = re.match(r"s(\d+)\w*(?:/item/(\d))?", step_key).groups()
    return (int(step), int(item or 0))
