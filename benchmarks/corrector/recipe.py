"""Makes the bundled English corrector, whose text and words are all permissively licensed.

apt-get install scowl wordnet-base bsdgames pocketsphinx-en-us
npm install @cspell/dict-companies@3.2.14 @cspell/dict-software-terms@5.4.11
cargo info harper-core@3.0.0
pip download --no-deps django==5.2
python -m benchmarks.corrector.recipe DATA_FOLDER --out FOLDER --cspell node_modules/@cspell \\
    --harper ~/.cargo/registry/src/*/harper-core-3.0.0/dictionary.dict --django Django-*.whl

Then copy corrector.keras and corrector.onnx to ondevice/assets.
"""

import gettext
import json
import random
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.common import data_argument
from benchmarks.corrector.finishing import finish, informal_words
from benchmarks.peers.correctors import SYMSPELL_WORDS
from ondevice.distillation.corpus import read_texts, read_word_lists
from ondevice.distillation.distilling import distill
from ondevice.distillation.teacher_targets import predict_masks
from ondevice.red import DistillSettings
from ondevice.red.bert import Teacher
from ondevice.text.decoding import read_text

# How many lines of each the teacher may be shown: most are of the edited, general sources.
CORPORA = {
    "common_voice": 24_000,
    "tatoeba": 34_000,
    "self_dialogue": 28_000,
    "star": 6_000,
    "multidogo": 6_000,
    "synthetic_persona_chat": 10_000,
    "taskmaster": 2_000,
}
FILM_TALK_SHARE = 0.4  # of self_dialogue's other lines, which would be half of all the text
POSITIONS = 170_000
SETTINGS = DistillSettings(vocabulary=32_000, min_count=10, positions=150_000, steps=12_000)
SCOWL, WORDNET = Path("/usr/share/dict/scowl"), Path("/usr/share/wordnet")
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
LANGUAGES = "es fr de it pt_BR nl sv da pl ro ca id tr fi cs hr"
MISSPELLINGS = ("belinkov_bisk_en", "birkbeck", "twitter_typo", "wikipedia")


def split_of(word: str) -> str:
    """Misspellings are split by their correct word, so that no word is on both sides."""
    return {0: "test", 1: "test", 2: "dev"}.get(zlib.crc32(word.lower().encode()) % 10, "train")


def misspellings(data: Path, name: str, split: str) -> list[tuple[str, str]]:
    rows = (data / "misspellings" / f"{name}.tsv").read_text("utf-8").lower().splitlines()[1:]
    pairs = dict.fromkeys((cells[0], cells[1]) for cells in (row.split("\t") for row in rows))
    return [(a, b) for a, b in pairs if a != b and (a + b).isalpha() and split_of(b) == split]


def training_misspellings(data: Path) -> list[str]:
    """None that JFLEG also has."""
    typed = set()
    for path in (data / "typos").glob("jfleg_*.tsv"):
        for row in path.read_text("utf-8").lower().splitlines():
            noisy, clean = (
                [word.strip(".,;:!?\"'()") for word in side.split()] for side in row.split("\t")
            )
            typed.update(zip(noisy, clean, strict=True))
    pairs = (pair for name in MISSPELLINGS for pair in misspellings(data, name, "train"))
    return ["misspelling\tcorrect", *("\t".join(pair) for pair in pairs if pair not in typed)]


def harper_words(dictionary: Path) -> Iterator[str]:
    """Each entry, with its plural, its past and its -ing form where its flags allow them."""
    affixes = json.loads(read_text(dictionary.with_name("annotations.json")))["affixes"]
    for word, flags in re.findall(r"^(\w+)(?:/(\S*)|\s|$)", read_text(dictionary), re.MULTILINE):
        yield word
        for flag in filter(flags.__contains__, "SdG"):
            for rule in affixes[flag]["replacements"]:
                if re.search(f"{rule['condition']}$", word):
                    yield word.removesuffix(rule["remove"]) + rule["add"]


def word_list(cspell: Path, harper: Path) -> list[str]:
    """SCOWL's American and British words with SymSpell's counts, and newer words and names."""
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
    counts = read_word_lists([SYMSPELL_WORDS])
    # The counts would make common words of fragments such as "dir" and "som".
    everyday = {
        w
        for path in SCOWL.glob("english-*.[1-5]?")
        for w in path.read_text("utf-8").lower().split()
    }
    return [
        f"{word} {counts.pop(key, 0) * (len(key) > 4 or key in everyday):.0f}"
        for word in dict.fromkeys(words)
        if not (key := word.lower()).endswith("'s")
    ]


def wordnet_lines() -> list[str]:
    """WordNet's example sentences and definitions, which have the words that chat lacks."""
    glosses = (
        line.partition(" | ")[2]
        for path in sorted(WORDNET.glob("data.*"))
        for line in path.read_text("utf-8").splitlines()
    )
    parts = (part.strip(' "') for gloss in glosses for part in gloss.split(";"))
    return [part for part in parts if len(part.split()) >= 5]


def foreign_lines(wheel: Path) -> Iterator[str]:
    """Django's translated messages, less their placeholders."""
    catalog = re.compile(rf".*/locale/({LANGUAGES.replace(' ', '|')})/.*\.mo")
    with zipfile.ZipFile(wheel) as files:
        for name in filter(catalog.fullmatch, files.namelist()):
            for english, text in gettext.GNUTranslations(files.open(name))._catalog.items():
                words = re.sub(r"\S*[%{}<>_=/]\S*", "", text).split()
                if english not in ("", text) and len(words) >= 3:
                    yield " ".join(words)


def lines_to_label(corpora: dict[str, list[str]]) -> list[str]:
    """Whole sentences, but none of Tatoeba's very many about Tom."""
    rng, chosen = random.Random(0), []
    for name, count in CORPORA.items():
        fitting = [t for t in corpora[name] if 8 <= len(t.split()) <= 25 and "Tom" not in t]
        chosen += rng.sample(fitting, count)
    rng.shuffle(chosen)
    return chosen


@click.command()
@data_argument
@click.option("--out", type=click.Path(path_type=Path), required=True)
@click.option("--cspell", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--harper", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--django", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--cache", type=click.Path(path_type=Path))
@click.option("--no-teacher", is_flag=True, help="The same student, to see what the teacher adds.")
def main(
    data: Path,
    out: Path,
    cspell: Path,
    harper: Path,
    django: Path,
    cache: Path | None,
    no_teacher: bool,
) -> None:
    def written(name: str, lines: list[str]) -> Path:
        (out / name).write_text("\n".join(lines), "utf-8")
        return out / name

    out.mkdir(parents=True, exist_ok=True)
    corpora = {name: read_texts(data / "corpus" / f"{name}.txt.gz") for name in CORPORA}
    to_label, cache = lines_to_label(corpora), cache or out / "cache"
    labelled, rng = set(to_label), random.Random(0)
    corpora["self_dialogue"] = [
        line
        for line in corpora["self_dialogue"]
        if line in labelled or rng.random() < FILM_TALK_SHARE
    ]
    corpora["wordnet"] = wordnet_lines()
    if not no_teacher:
        predict_masks(Teacher(), to_label, POSITIONS, cache)
    result = distill(
        [written(f"{name}.txt", lines) for name, lines in corpora.items()],
        out / "trained",
        words=written("words.txt", word_list(cspell, harper)),
        misspellings=written("misspellings.tsv", training_misspellings(data)),
        foreign=written("foreign.txt", list(foreign_lines(django))),
        teacher=None if no_teacher else "default",
        settings=SETTINGS,
        cache=cache,
    )
    print(f"{result.teacher_positions:,} teacher-labelled positions")
    finish(result.keras, out)


if __name__ == "__main__":
    main()
