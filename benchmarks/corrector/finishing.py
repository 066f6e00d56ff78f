"""The recipe's last step, which trains nothing: more words to leave alone, and less searching.

python -m benchmarks.corrector.finishing TRAINED.keras FOLDER

It needs Debian's `pocketsphinx-en-us`. Its constants were chosen on the dev splits.
"""

import itertools
import re
import struct
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import ondevice
from ondevice.corrector import search
from ondevice.corrector.student import Student
from ondevice.distillation.fit_student import adapted
from ondevice.distillation.vocabulary import is_offensive

SPHINX = Path("/usr/share/pocketsphinx/model/en-us/en-us.lm.bin")
_HEADER = b"Trie Language Model\x03"
# A word's log-probability as a typo. Under the first it is safe without a place in the filter,
# and over the second it may well be one: the list has "freind" and "goverment".
SAFE, DOUBTFUL = -22, -14.5
PLAIN_FIT, PLAIN_GAINS = 4.6, (0.5, 0.7)  # A typo that is a word is mostly a rare and short one.
BEAM = 7.0
# The corpus has little chat, so "ur" and "idk" would pass for typos. Short words have most
# neighbours, and get at least the frequency of the thousandth word.
CHAT_LETTERS, CHAT_RARITY = 4, 90
INFORMAL_WORDS = Path(__file__).with_name("informal_words.txt")


def spoken_words() -> list[str]:
    """The vocabulary that ends CMU Sphinx's language model. What dictionaries lack is names."""
    data = SPHINX.read_bytes()
    if not data.startswith(_HEADER):
        raise ValueError(f"{SPHINX} is not a trigram model. Install pocketsphinx-en-us again.")
    (count,) = struct.unpack_from("<I", data, len(_HEADER))
    words = data.rsplit(b"\0", count)[1:]
    return [word.decode() for word in words if word.isalpha() and len(word) > 3]


def informal_words() -> list[str]:
    return re.sub("#.*", "", INFORMAL_WORDS.read_text("utf-8")).split()


def with_chat_spellings(student: Student) -> Student:
    lexicon = student.lexicon()
    rarities = dict(zip(lexicon.spellings, lexicon.rarity.tolist(), strict=True))
    for word in informal_words():
        if len(word) <= CHAT_LETTERS and not is_offensive(word):
            spelling = lexicon.spellings[lexicon.ids[word]] if word in lexicon.ids else word
            rarities[spelling] = min(rarities.get(spelling, CHAT_RARITY), CHAT_RARITY)
    # The old words keep their places, which the reader's rows and the search's tiers go by.
    rarity = np.array(list(rarities.values()), np.uint8)
    grown = replace(lexicon, spellings=tuple(rarities), rarity=rarity)
    return adapted(student, grown, student.data_hash)


def finish(trained: Path, out: Path) -> None:
    student: Student = ondevice.load_keras(trained)
    lexicon = student.lexicon()
    words = [word for word in spoken_words() if word not in lexicon.ids]
    letters = lexicon.encode(words)
    near = np.minimum(search.shortlist(lexicon, letters), len(lexicon.keys) - 1)
    aligned = student.error_model().align(
        letters.repeat(search.SHORTLIST, 0), lexicon.letters[near.ravel()]
    )
    as_typo = (aligned.reshape(near.shape) + lexicon.log_frequency[near]).max(1)
    at_risk = itertools.compress(words, (as_typo > SAFE) & (as_typo < DOUBTFUL))
    student.filter.assign(lexicon.recognizing(at_risk).filter)
    student.plain_fit, student.plain_gains, student.beam = PLAIN_FIT, PLAIN_GAINS, BEAM
    student = with_chat_spellings(student)
    out.mkdir(parents=True, exist_ok=True)
    student.save(out / "corrector.keras")
    print(ondevice.export_model(student, out / "corrector.onnx"))


@click.command()
@click.argument("trained", type=click.Path(exists=True, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def main(trained: Path, out: Path) -> None:
    finish(trained, out)


if __name__ == "__main__":
    main()
