"""Which logs are wanted: as a node's filter, as a test of a log, and as a test of a block's bloom."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from eth_utils.crypto import keccak

from rflow_chain.records import Header, Log

# Past this many addresses or topics, providers refuse a filter.
MOST_VALUES = 500
_BLOOM_BITS = 2048
_MOST_FALSE_ALARMS = 0.02


@dataclass(frozen=True)
class Narrowing:
    """The values that one indexed argument may have."""

    position: int  # among a log's topics
    values: frozenset[str]


@dataclass(frozen=True)
class Wanted:
    addresses: Collection[str]
    topics: Collection[str]
    narrowing: Narrowing | None = None

    @property
    def widened(self) -> "Wanted":
        return replace(self, narrowing=None)

    @cached_property
    def as_filter(self) -> dict[str, Any]:
        """With too many addresses, logs of any are fetched, and `sift` drops the others."""
        topics: list[list[str] | None] = [sorted(self.topics)]
        if narrowing := self.narrowing:
            topics += [*[None] * (narrowing.position - 1), sorted(narrowing.values)]
        addresses = {"address": sorted(self.addresses)} if len(self.addresses) <= MOST_VALUES else {}
        return {**addresses, "topics": topics}

    def sift(self, logs: Iterable[Log]) -> list[Log]:
        """The logs of these addresses and events, whatever their arguments."""
        return [
            log
            for log in logs
            if log.address in self.addresses and log.topics and log.topics[0] in self.topics
        ]

    def is_likely_in(self, header: Header) -> bool:
        """Whether the block's bloom has such a log's bits, and is too sparse to have them by chance."""
        chance = (header.bloom.bit_count() / _BLOOM_BITS) ** 3
        parts = [self.topics, self.addresses, *([self.narrowing.values] if self.narrowing else [])]
        return all(
            chance * len(values) < _MOST_FALSE_ALARMS
            and any(_bloom_bits(value) & ~header.bloom == 0 for value in values)
            for values in parts
        )


@lru_cache(maxsize=20_000)
def _bloom_bits(value: str) -> int:
    digest = keccak(hexstr=value)
    return sum({1 << (int.from_bytes(digest[n : n + 2]) % _BLOOM_BITS) for n in (0, 2, 4)})


def merged(filters: Iterable[Wanted]) -> list[Wanted]:
    """As few filters as hear the same: one for each position that is narrowed, and one for the rest."""
    groups: dict[int, list[Wanted]] = {}
    for wanted in filters:
        if wanted.addresses and (wanted.narrowing is None or wanted.narrowing.values):
            groups.setdefault(wanted.narrowing.position if wanted.narrowing else 0, []).append(wanted)
    found = []
    for position, group in groups.items():
        values = frozenset(value for each in group if each.narrowing for value in each.narrowing.values)
        found.append(
            Wanted(
                {address for each in group for address in each.addresses},
                {topic for each in group for topic in each.topics},
                Narrowing(position, values) if position and len(values) <= MOST_VALUES else None,
            )
        )
    return found
