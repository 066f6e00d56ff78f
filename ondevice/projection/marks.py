"""Decides from a model's examples whether it reads kana, and keeps Latin letters' accents."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

from ondevice.projection.cutting import folded_words
from ondevice.projection.spec import Folding

_LEAST_SHARE = 0.01  # of all words
_LEAST_EVIDENCE = 3  # uses of a spelling
_KANA = re.compile("[\u3041-\u30fa\uff66-\uff9d]")


def choose_folding(examples: Iterable[tuple[str, Hashable]]) -> Folding:
    """`examples` are texts with their labels.

    Dropping accents makes a model deaf to careless typing, so they are kept only if one word in a
    hundred would otherwise be taken for another. Two spellings are different words if both have
    accents, as Vietnamese tones do, or if no class uses both. The table of kana makes a file
    larger, and likewise needs one word in a hundred.
    """
    labels: defaultdict[str, Counter[Hashable]] = defaultdict(Counter)
    for text, label in examples:
        for word in folded_words(text, Folding.STYLES_WITH_MARKS):
            labels[word][label] += 1
    spellings = defaultdict(list)
    for word in sorted(labels, key=lambda word: -labels[word].total()):
        spellings["".join(folded_words(word, Folding.STYLES))].append(word)

    confused = 0
    for plain, words in spellings.items():
        for rank, word in enumerate(words):
            uses, commoner = labels[word].total(), words[:rank]
            has_rival = word != plain and any(other != plain for other in commoner)
            is_apart = rank > 0 and labels[word].keys().isdisjoint(labels[words[0]])
            confused += uses * (has_rival or (is_apart and uses >= _LEAST_EVIDENCE))
    total = sum(counts.total() for counts in labels.values())
    keeps = confused >= max(_LEAST_SHARE * total, _LEAST_EVIDENCE)
    if sum(labels[word].total() for word in labels if _KANA.search(word)) > _LEAST_SHARE * total:
        return Folding.KANA_WITH_MARKS if keeps else Folding.KANA
    return Folding.STYLES_WITH_MARKS if keeps else Folding.STYLES
