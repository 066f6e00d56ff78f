"""What correctors are measured on: texts to mend, and texts to leave alone.

The second kind needs Debian's `wbritish`, `wamerican`, `hunspell-en-med` and the translations
of `git`.
"""

import gettext
import gzip
import importlib
import inspect
import random
import re
import tomllib
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from faker import Faker
from rapidfuzz import process
from rapidfuzz.distance import OSA

from benchmarks.common import split_file
from benchmarks.corrector.recipe import MISSPELLINGS, misspellings
from benchmarks.peers.correctors import SYMSPELL_WORDS, Pairs
from ondevice.data import red_noise
from ondevice.data.reading import read_examples

RATE = 0.2
COMMON = 10_000  # words
WRITTEN = tomllib.loads(Path(__file__).with_name("correct_texts.toml").read_text("utf-8"))
LANGUAGES = {"Spanish": "es", "French": "fr", "German": "de"}
NAME_LOCALES = "en_US en_IN de_DE fr_FR es_MX it_IT pl_PL nl_NL sv_SE tr_TR pt_BR fi_FI cs_CZ"
MODULES = (
    "argparse asyncio.base_events collections configparser csv dataclasses difflib functools "
    "http.client inspect json logging os pathlib pickle re shutil socket sqlite3 ssl subprocess "
    "tarfile tempfile threading typing unittest.mock urllib.parse zipfile"
)
FRAMES = {
    "brands": ("I ordered it from [] last week", "is [] any good", "my [] account is locked"),
    "names": ("I spoke to [] this morning", "Please send it to [] today", "[] is on the phone"),
    "drug names": ("I take [] twice a day", "The doctor prescribed [] for it", "is [] safe"),
    "British spelling": ("They asked about the [] again", "I wrote [] in my letter"),
}
DRUG = re.compile(
    r"[a-z]{3,}(mycin|cillin|oxacin|azole|olol|pril|sartan|statin|dipine|azepam|oxetine|mab|vir|"
    r"tinib|profen|caine|triptan|tidine|azine|thiazide|sone|parin|cycline|amine|done)"
)
# A text, and the places among its blank-separated words that count, or None for all of them.
Correct = list[tuple[str, int | None]]


def _in_split(entries: Iterable[str], split: str, most: int = 1000) -> list[str]:
    """Half of the entries are for tuning."""
    own = sorted({e for e in entries if zlib.crc32(e.lower().encode()) % 2 == (split == "test")})
    return random.Random(0).sample(own, min(most, len(own)))


def _marked(sentence: str) -> tuple[str, int]:
    return re.sub(r"[\[\]]", "", sentence), sentence[: sentence.index("[")].count(" ")


def _framed(kind: str, words: Iterable[str]) -> Correct:
    return [_marked(frame.replace("[]", f"[{word}]")) for word in words for frame in FRAMES[kind]]


def _messages(language: str) -> list[str]:
    catalog = gettext.translation("git", "/usr/share/locale", [language])._catalog
    plain = re.compile(r"([^\W\d_]+[,.]? ){3,}[^\W\d_]+[.?]?")
    return [text for key, text in catalog.items() if text != key and plain.fullmatch(text)]


def _docstrings() -> Iterable[str]:
    for module in map(importlib.import_module, MODULES.split()):
        for _, member in inspect.getmembers(module, callable):
            for paragraph in (inspect.getdoc(member) or "").split("\n\n"):
                if 5 <= len(words := paragraph.split()) <= 60:
                    yield " ".join(words)


def correct_sets(split: str) -> dict[str, Correct]:
    def written(name: str) -> list[str]:
        return _in_split(filter(None, re.split(r"[|\n]", WRITTEN[name])), split)

    Faker.seed(0)
    fakers = [Faker(locale) for locale in NAME_LOCALES.split()]
    made = (make() for f in fakers for make in (f.first_name, f.last_name) for _ in range(100))
    names = _in_split(filter(str.isalpha, made), split, 600)
    medical = Path("/usr/share/hunspell/en_med_glut.dic").read_text("latin-1").split()
    drugs = filter(DRUG.fullmatch, (entry.partition("/")[0] for entry in medical))
    british, american = (
        set(Path(f"/usr/share/dict/{name}-english").read_text("utf-8").split())
        for name in ("british", "american")
    )
    brands = _in_split(WRITTEN["brands"].split(), split)
    sets: dict[str, Correct] = {}
    for name, code in LANGUAGES.items():
        sets[f"{name}, everyday"] = [(text, None) for text in written(name)]
        sets[f"{name}, git's messages"] = [
            (t, None) for t in _in_split(_messages(code), split, 400)
        ]
    return sets | {
        "slang": [*map(_marked, written("slang"))],
        "brands": _framed("brands", brands),
        "brands in lower case": _framed("brands", map(str.lower, brands)),
        "capitalised names": _framed("names", names),
        "names in lower case": _framed("names", map(str.lower, names)),
        "drug names": _framed("drug names", _in_split(drugs, split, 400)),
        "programming": [(text, None) for text in _in_split(_docstrings(), split, 500)],
        "British spelling": _framed(
            "British spelling", _in_split(filter(str.isalpha, british - american), split, 500)
        ),
    }


def _texts(data: Path, name: str, split: str) -> list[str]:
    return [example.text for example in read_examples(split_file(data, name, split))]


def noisy_pairs(data: Path, name: str, split: str, noise: Callable[..., str]) -> Pairs:
    rng = random.Random(0)
    return [(noise(text, RATE, rng), text) for text in _texts(data, name, split)]


def jfleg(data: Path, split: str) -> Pairs:
    rows = (data / "typos" / f"jfleg_{split}.tsv").read_text("utf-8").splitlines()[1:]
    return [(row.split("\t")[0], row.split("\t")[1]) for row in rows]


def ambiguous_typos(data: Path, split: str) -> Pairs:
    """Sentences of many genres, each with one real misspelling that only its context resolves.

    It is no word, and another common word is as near to it as the one that was meant.
    """
    ranked = SYMSPELL_WORDS.read_text("utf-8-sig").split()[::2]
    known, common, typos = set(ranked), ranked[:COMMON], defaultdict(list)
    pairs = sorted({pair for name in MISSPELLINGS for pair in misspellings(data, name, split)})
    for typo, word in pairs:
        edits = OSA.distance(typo, word)
        if typo not in known and len(word) > 3 and edits <= 1 + (len(word) > 5) and word in common:
            near = process.extract(typo, common, scorer=OSA.distance, score_cutoff=edits)
            # Forms of one word are a matter of grammar.
            if any(other[:4] != word[:4] for other, _, _ in near):
                typos[word].append(typo)
    with gzip.open(split_file(data, "mnli_9k", "train"), "rt", encoding="utf-8") as rows:
        texts = [row.split("\t")[0] for row in rows]
    rng, uses, found = random.Random(0), Counter[str](), []
    for text in _in_split((t for t in texts if 8 <= len(t.split()) <= 30), split, len(texts)):
        words = text.split()
        if places := [at for at, word in enumerate(words) if word in typos and uses[word] < 10]:
            at = rng.choice(places)
            uses[words[at]] += 1
            words[at] = rng.choice(typos[words[at]])
            found.append((" ".join(words), text))
    return found


def misspelled_sentences(data: Path, split: str) -> dict[str, Pairs]:
    """Natural noise is real misspellings of words that the recipe has seen none for."""
    recorded: dict[str, list[str]] = {}
    for name in ("wikipedia", "twitter_typo"):
        for typo, word in misspellings(data, name, split):
            recorded.setdefault(word, []).append(typo)
    return {
        "jfleg": jfleg(data, split),
        "mnli, ambiguous": ambiguous_typos(data, split),
        "clinc150, synthetic": noisy_pairs(data, "clinc150", split, red_noise.synthetic),
        "sst2, synthetic": noisy_pairs(data, "sst2", split, red_noise.synthetic),
        "clinc150, natural": noisy_pairs(
            data,
            "clinc150",
            split,
            lambda text, _, rng: red_noise.natural(text, 0.5, rng, recorded),
        ),
    }


def misspelled_words(data: Path, split: str) -> dict[str, Pairs]:
    return {f"{name}, no context": misspellings(data, name, split) for name in MISSPELLINGS}


def phone_slips(data: Path, split: str) -> dict[str, Pairs]:
    """Sentences with one slip each, in a random place."""
    rng, texts = random.Random(0), _texts(data, "clinc150", split)
    slips = {
        "an apostrophe dropped": (r"(?<=[a-z])'(?=(t|m|re|ve|ll|d)\b)|(?<=what)'|(?<=\bit)'", ""),
        "a space dropped": (r"(?<=[a-z]) (?=[a-z])", ""),
        "a space added": (r"(?<=[a-z]{2})(?=[a-z]{2})", " "),
    }
    sets: dict[str, list[tuple[str, str]]] = {name: [] for name in slips}
    for name, (pattern, typed) in slips.items():
        for text in rng.sample(texts, len(texts)):
            if (places := list(re.finditer(pattern, text))) and len(sets[name]) < 1000:
                at = rng.choice(places)
                sets[name].append((text[: at.start()] + typed + text[at.end() :], text))
    return dict(sets)
