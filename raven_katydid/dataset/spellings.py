"""Class names that were probably meant to be one."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from raven_katydid.annotations.headers import header_key

_SHORTEST_MISSPELT = 5


def similar_names(names: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs that differ in case and punctuation only, or by one slip of the keys within a word.

    Numbers and single letters tell classes apart on purpose, as in "sp. 1" and "sp. 2".
    """
    sharing: dict[str, set[str]] = defaultdict(set)
    for name in names:
        sharing[header_key(name) or name].add(name)
        for word in re.finditer(r"[^\W\d_]{4,}", name) if len(name) >= _SHORTEST_MISSPELT else ():
            for at in range(*word.span()):
                sharing[header_key(name[:at] + name[at + 1 :])].add(name)
    return sorted({pair for alike in sharing.values() for pair in combinations(sorted(alike), 2)})
