"""The words that the bundled corrector suggests, and those that it only leaves alone."""

import itertools
import json
import random
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.corrector.sphinx import Bigrams
from benchmarks.corrector.texts import informal_words
from benchmarks.peers.correctors import SYMSPELL_WORDS
from ondevice.corrector import search
from ondevice.corrector.student import Student
from ondevice.corrector.words import split
from ondevice.distillation.corpus import read_word_lists
from ondevice.distillation.misspelling import any_typo, count_errors
from ondevice.projection.spec import WORD_LENGTH
from ondevice.text.decoding import read_text

SCOWL = Path("/usr/share/dict/scowl")
CHAT_ACRONYMS = Path("/usr/share/games/bsdgames/acronyms")
DIALECTS = (
    "english",
    "american",
    "british",
    "british_z",
    "variant_1",
    "british_variant_1",
    "special",
)
CSPELL = (
    "companies/dict/companies.txt",
    *(
        f"software-terms/dict/{name}"
        for name in ("softwareTerms.txt.gz", "software-tools.txt", "computing-acronyms.txt")
    ),
)
# The corpus has little chat, so "idk" would pass for a typo. Short words have most neighbours.
CHAT_LETTERS, SHORT_CHAT_FREQUENCY, CHAT_FREQUENCY = 4, 5e-4, 1.4e-4
# A word's log-probability as a typo. Under the first it is safe without a place in the filter, and
# over the second it may well be one.
SAFE, DOUBTFUL = -22, -13.5


def harper_words(dictionary: Path) -> Iterator[str]:
    """Each entry, with its plural, its past and its -ing form where its flags allow them."""
    affixes = json.loads(read_text(dictionary.with_name("annotations.json")))["affixes"]
    for word, flags in re.findall(r"^(\w+)(?:/(\S*)|\s|$)", read_text(dictionary), re.MULTILINE):
        yield word
        for flag in filter(flags.__contains__, "SdG"):
            for rule in affixes[flag]["replacements"]:
                if re.search(f"{rule['condition']}$", word):
                    yield word.removesuffix(rule["remove"]) + rule["add"]


def word_list(cspell: Path, harper: Path, bigrams: Bigrams) -> dict[str, float]:
    """SCOWL's American and British words, and newer words and names, with their frequencies."""
    words: list[str] = []
    for path in sorted(SCOWL.iterdir()):
        dialect, _, kind = path.stem.partition("-")
        if dialect in DIALECTS and int(path.suffix[1:]) <= (70 if kind == "words" else 60):
            words += path.read_text("utf-8").split()
    newer = [line for name in CSPELL for line in read_text(cspell / f"dict-{name}").splitlines()]
    newer += harper_words(harper)
    # In a large list nearly any three letters are something, and so are most short typos.
    words += [word for word in newer if word.isalpha() and len(word) > 3]
    words += re.findall(r"^([a-z]{2,})\t", read_text(CHAT_ACRONYMS).lower(), re.MULTILINE)
    words += informal_words()
    written = read_word_lists([SYMSPELL_WORDS])
    counts = Counter(dict(zip(bigrams.words, bigrams.frequencies.tolist(), strict=True)))
    total = sum(written.values())
    counts.update({word: count / total for word, count in written.items()})
    # The counts would make common words of fragments such as "dir" and "som".
    everyday = {
        w
        for path in SCOWL.glob("english-*.[1-5]?")
        for w in path.read_text("utf-8").lower().split()
    }
    listed = {
        word: counts.pop(key, 0) * (len(key) > 4 or key in everyday)
        for word in dict.fromkeys(words)
        if not (key := word.lower()).endswith("'s")
    }
    for word in informal_words():
        least = SHORT_CHAT_FREQUENCY if len(word) <= CHAT_LETTERS else CHAT_FREQUENCY
        listed[word] = max(listed[word], least)
    return listed


def personal_names(mimesis: Path) -> list[str]:
    """The common first names and surnames of each country that writes in Latin letters."""
    found = set()
    with zipfile.ZipFile(mimesis) as files:
        for name in files.namelist():
            if name.endswith("/person.json"):
                person = json.loads(files.read(name))
                for part in (person.get("names", []), person.get("surnames", [])):
                    lists = part.values() if isinstance(part, dict) else [part]
                    found.update(w.key for names in lists for n in names for w in split(n.encode()))
    return sorted(key for key in found if key.isascii() and key.isalpha() and len(key) > 2)


def recognize(student: Student, wanted: set[str]) -> None:
    """Puts in the filter those of these words that could be taken for typos, and are not."""
    lexicon = student.lexicon()
    words = sorted(filter(str.isalpha, wanted - lexicon.ids.keys()))
    rng = random.Random(0)
    typos = ((any_typo(key, rng, lexicon.alphabet)[:WORD_LENGTH], key) for key in lexicon.keys)
    errors = count_errors(lexicon, typos)
    letters = lexicon.encode(words)
    near = np.minimum(search.shortlist(lexicon, letters), len(lexicon.keys) - 1)
    aligned = errors.align(letters.repeat(search.SHORTLIST, 0), lexicon.letters[near.ravel()])
    as_typo = (aligned.reshape(near.shape) + lexicon.log_frequency[near]).max(1)
    at_risk = itertools.compress(words, (as_typo > SAFE) & (as_typo < DOUBTFUL))
    student.filter.assign(lexicon.recognizing(at_risk).filter)
