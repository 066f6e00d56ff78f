"""The sentences that the bundled corrector learns from."""

import html
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ondevice.distillation.corpus import read_texts

# How many lines of each the teacher may be shown: most are of the edited, general sources.
TO_LABEL = {
    "framenet": 45_000,
    "speeches": 12_000,
    "common_voice": 12_000,
    "tatoeba": 18_000,
    "self_dialogue": 12_000,
    "star": 4_000,
    "multidogo": 5_000,
    "synthetic_persona_chat": 6_000,
    "taskmaster": 2_000,
}
FILM_TALK_SHARE = 0.5  # of self_dialogue's other lines, which would be a third of all the text
FIRST_SPEECH = "1900"
AUTHORS = ("austen", "bryant", "burgess", "carroll", "chesterton", "edgeworth")
INFORMAL_WORDS = Path(__file__).with_name("informal_words.txt")
EMOTICONS = (":)", ":(", ":/", ":|", ":]", ":[", ":}", ":{", ":>", ":<", ":*", ":'(", ";)", "")
TEXTED_LINES = 20_000
TEXTED = {
    "you": "u",
    "your": "ur",
    "you're": "ur",
    "are": "r",
    "please": "pls",
    "thanks": "thx",
    "tomorrow": "tmrw",
}
WORDNET = Path("/usr/share/wordnet")


def _sentences(text: str) -> Iterator[str]:
    for sentence in re.split(r'(?<=[a-z]{3}[.!?])"?\s+(?="?[A-Z])|\n\s*\n', text):
        if 5 <= len(words := sentence.replace("--", " - ").split()) <= 45:
            yield " ".join(words)


def _detokenized(text: str) -> str:
    text = re.sub(r" (?=n't\b|'(s|m|d|re|ve|ll)\b|[,.;:!?)])|(?<=\() ", "", text)
    return " ".join(re.sub(r"(?<!\S)[`'\"]+(?!\S)", '"', text).split())


def framenet_lines(folder: Path) -> Iterator[str]:
    """FrameNet's examples of each word. Its whole documents have a `docID`, and may be MNLI's."""
    for path in sorted(folder.glob("lu/*.xml")):
        for tag, text in re.findall(r"<sentence ([^>]*)>\s*<text>([^<]*)", path.read_text("utf-8")):
            if "docID" not in tag:
                yield _detokenized(html.unescape(text))


def wordnet_lines() -> Iterator[str]:
    """WordNet's example sentences and definitions, which have the words that chat lacks."""
    glosses = (
        line.partition(" | ")[2]
        for path in sorted(WORDNET.glob("data.*"))
        for line in path.read_text("utf-8").splitlines()
    )
    parts = (part.strip(' "') for gloss in glosses for part in gloss.split(";"))
    return (part for part in parts if len(part.split()) >= 5)


def informal_words() -> list[str]:
    return re.sub("#.*", "", INFORMAL_WORDS.read_text("utf-8")).split()


def texted_lines(lines: Sequence[str]) -> list[str]:
    """As in a chat, which no corpus has enough of: with its spellings, slang and emoticons."""
    rng, slang, made = random.Random(0), informal_words(), []
    for line in rng.sample(lines, TEXTED_LINES):
        words = [rng.choice([w, TEXTED.get(w, w)]) for w in line.lower().rstrip(".!?").split()]
        if rng.random() < 0.5:
            words.insert(rng.randint(0, len(words)), rng.choice(slang))
        made.append(" ".join([*words, rng.choice(EMOTICONS)]))
    return made


def gather(data: Path, nltk: Path, speeches: Path) -> tuple[dict[str, list[str]], list[str]]:
    """Each source's lines, and those for the teacher, in the order in which it gets them."""
    spoken = (path for path in sorted(speeches.glob("*.txt")) if path.name >= FIRST_SPEECH)
    novels = (path for name in AUTHORS for path in sorted(nltk.glob(f"gutenberg/{name}-*")))
    made = {
        "framenet": framenet_lines(nltk / "framenet_v17"),
        "speeches": (line for path in spoken for line in _sentences(path.read_text("utf-8"))),
        "novels": (
            line
            for path in novels
            for line in _sentences(path.read_text("latin-1").replace("_", ""))
        ),
        "wordnet": wordnet_lines(),
    }
    sources = {name: list(dict.fromkeys(lines)) for name, lines in made.items()}
    rng, chosen = random.Random(0), []
    for name, count in TO_LABEL.items():
        if name not in sources:
            sources[name] = read_texts(data / "corpus" / f"{name}.txt.gz")
        # Tatoeba has very many sentences about Tom.
        fitting = [t for t in sources[name] if 8 <= len(t.split()) <= 25 and "Tom" not in t]
        chosen += rng.sample(fitting, count)
    rng.shuffle(chosen)
    labelled = set(chosen)
    sources["self_dialogue"] = [
        t for t in sources["self_dialogue"] if t in labelled or rng.random() < FILM_TALK_SHARE
    ]
    sources["texted"] = texted_lines([*sources["tatoeba"], *sources["synthetic_persona_chat"]])
    return sources, chosen
