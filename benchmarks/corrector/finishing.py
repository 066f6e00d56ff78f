"""The recipe's last step, which trains nothing: more names to leave alone, and less searching.

python -m benchmarks.corrector.finishing TRAINED.keras FOLDER

It needs Debian's `pocketsphinx-en-us`. Its constants were chosen on the dev splits.
"""

import itertools
import struct
from pathlib import Path

import click
import numpy as np

import ondevice
from ondevice.corrector import search
from ondevice.corrector.student import Student

SPHINX = Path("/usr/share/pocketsphinx/model/en-us/en-us.lm.bin")
_HEADER = b"Trie Language Model\x03"
# A word's log-probability as a typo. Under the first it is safe without a place in the filter,
# and over the second it may well be one: the list has "freind" and "goverment".
SAFE, DOUBTFUL = -22, -14.5
PLAIN_FIT, PLAIN_GAINS = 4.6, (0.5, 0.7)  # A typo that is a word is mostly a rare and short one.
BEAM = 7.0


def spoken_words() -> list[str]:
    """The vocabulary that ends CMU Sphinx's language model. What dictionaries lack is names."""
    data = SPHINX.read_bytes()
    if not data.startswith(_HEADER):
        raise ValueError(f"{SPHINX} is not a trigram model. Install pocketsphinx-en-us again.")
    (count,) = struct.unpack_from("<I", data, len(_HEADER))
    words = data.rsplit(b"\0", count)[1:]
    return [word.decode() for word in words if word.isalpha() and len(word) > 3]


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
