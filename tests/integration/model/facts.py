"""What has really happened, by the chains and the HTTP receiver. Nothing here comes from rflow."""

from collections import defaultdict
from dataclasses import dataclass

from tests.integration.model.chains import Call, Signed
from tests.integration.model.payments import SIGNATURES
from tests.integration.model.tags import TIMED_OUT
from tests.integration.model.workflows import TIMEOUT


@dataclass
class Order:
    amount: int
    flows: list  # the numbers of those that it is for
    first_at: int
    last_at: int  # a reorg can move it
    is_request: bool = False


class Facts:
    def __init__(self, chains):
        self.chains = chains
        self.orders = {}
        self.broadcast = defaultdict(list)  # by what may take effect only once: its payment at each place
        self.posts = defaultdict(list)  # by payment
        self.signatures = {}  # the outcome of each, by place
        self.once_removed = set()  # the payments that a reorg has ever taken out of their blocks

    def mined(self):
        return [mined for chain in self.chains.values() for mined in chain.mined]

    def payments(self, subject=None):
        """The outcomes of rflow's payments that have moved funds, and of the signatures that it has given."""
        signed = [mined for mined in self.mined() if isinstance(mined.transaction, Signed)]
        found = [mined.outcome_of(payment) for mined in signed for payment in mined.transaction.payments]
        found += self.signatures.values()
        return [each for each in found if each.has_paid and subject in (None, each.payment.tag.subject)]

    def paid(self, payment):
        return [each for each in self.payments() if each.payment.tag.payment == payment]

    def at_nonce_of(self, sent):
        """The outcome at this payment's place, if the chain holds anything there."""
        if sent.place.account == SIGNATURES:
            return self.signatures.get(sent.place)
        mined = next((each for each in self.chains[sent.place.network].mined if each.fills(sent.place)), None)
        return mined and mined.outcome_of(sent)

    def is_final(self, sent):
        outcome = self.at_nonce_of(sent)
        return outcome is not None and self.chains[sent.place.network].is_final(outcome.block)

    def is_mined(self, tx_hash):
        return any(getattr(mined.transaction, "hash", None) == tx_hash for mined in self.mined())

    def sent_for(self, subject):
        return [sent for made in self.broadcast.values() for sent in made if sent.tag.subject == subject]

    def is_all_final(self, subject):
        return all(map(self.is_final, self.sent_for(subject)))

    def effects(self, subject):
        """The tags of the subject's payments, and of its calls that the receiver acted on."""
        posts = [post for made in self.posts.values() for post in made if post.has_acted]
        posted = [post.tag for post in posts if post.tag.subject == subject]
        return [each.payment.tag for each in self.payments(subject)] + posted

    def order_amount(self, number):
        """What the order is for now, or None if it has left the chain."""
        if self.orders[number].is_request:
            return self.orders[number].amount
        logged = [words for mined in self.mined() for words in mined.logged("Order(uint256,uint256)")]
        return next((amount for order, amount in logged if order == number), None)

    def deliveries(self, flow, order):
        """The amount and time of each delivery that the order's wait could take."""
        return [
            (amount, mined.timestamp)
            for mined in self.chains[flow.wait.network].mined
            if isinstance(mined.transaction, Call)
            for key, amount in mined.logged("Delivery(uint256,uint256)")
            if key == flow.delivery_key(order)
        ]

    def why_unjustified(self, flow, tag):
        """Which of the logs that the tag was made from the chain no longer has, if any."""
        if self.order_amount(tag.order) != tag.amount:
            return f"its order is now for {self.order_amount(tag.order)}"
        if not tag.heard:
            return None
        deliveries = self.deliveries(flow, tag.order)
        if tag.heard != TIMED_OUT:
            return None if tag.heard in dict(deliveries) else "its delivery has left the chain"
        order = self.orders[tag.order]
        came_in_time = any(order.last_at < at < order.first_at + TIMEOUT for _, at in deliveries)
        return "its delivery came in time" if came_in_time and not flow.wait.is_by_pairs else None

    def why_misquoted(self, flow, tag):
        """How the tag's quote differs from what the chain has for the payment that logged it, if it does."""
        if not tag.quote:
            return None
        source = tag._replace(step=flow.quoted.number, item=0, undo=0)
        quotes = [mined.quote for mined in self.paid(source.payment)]
        return None if tag.quote in quotes else f"its quote is now {quotes}"
