"""Makes the bundled English corrector, from permissively licensed sources only.

python -m benchmarks.corrector.recipe DATA_FOLDER --out FOLDER

Then copy corrector.keras and corrector.onnx to ondevice/assets. It needs Debian's `scowl`.
"""

import random
from pathlib import Path

import click

from benchmarks.common import data_argument
from benchmarks.peers.correctors import SYMSPELL_WORDS
from ondevice.distillation.corpus import read_texts, read_word_lists
from ondevice.distillation.distilling import distill
from ondevice.distillation.teacher_targets import predict_masks
from ondevice.red import DistillSettings
from ondevice.red.bert import Teacher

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
POSITIONS = 320_000
STEPS = 4_500
STEPS_WITHOUT_TEACHER = 5_700  # Its steps are cheaper, and it is given no less time.


def word_list(scowl: Path) -> dict[str, float]:
    """SCOWL's everyday American and British words, with SymSpell's counts."""
    words: dict[str, float] = {}
    for path in sorted(scowl.iterdir()):
        dialect, _, kind = path.stem.partition("-")
        largest = 60 if kind == "abbreviations" else 50
        if dialect in ("english", "american", "british") and int(path.suffix[1:]) <= largest:
            entries = path.read_text("utf-8").lower().split()
            words |= {w: 0 for w in entries if kind == "contractions" or not w.endswith("'s")}
    # The counts would make common words of fragments such as "dir" and "som".
    counted = read_word_lists([SYMSPELL_WORDS])
    return words | {w: count if w in words or len(w) > 4 else 0 for w, count in counted.items()}


def lines_to_label(corpus: list[Path]) -> list[str]:
    """Whole sentences, but none of Tatoeba's very many about Tom."""
    rng, chosen = random.Random(0), []
    for path, count in zip(corpus, CORPORA.values(), strict=True):
        fitting = [t for t in read_texts(path) if 8 <= len(t.split()) <= 25 and "Tom" not in t]
        chosen += rng.sample(fitting, count)
    rng.shuffle(chosen)
    return chosen


@click.command()
@data_argument
@click.option("--out", type=click.Path(path_type=Path), required=True)
@click.option(
    "--scowl", type=click.Path(exists=True, path_type=Path), default="/usr/share/dict/scowl"
)
@click.option("--cache", type=click.Path(path_type=Path))
@click.option("--no-teacher", is_flag=True, help="The same student, to see what the teacher adds.")
def main(data: Path, out: Path, scowl: Path, cache: Path | None, no_teacher: bool) -> None:
    out.mkdir(parents=True, exist_ok=True)
    lines = (f"{word} {count:.0f}\n" for word, count in word_list(scowl).items())
    (out / "words.txt").write_text("".join(lines), "utf-8")
    corpus = [data / "corpus" / f"{name}.txt.gz" for name in CORPORA]
    cache = cache or out / "cache"
    if not no_teacher:
        predict_masks(Teacher(), lines_to_label(corpus), POSITIONS, cache)
    result = distill(
        corpus,
        out,
        words=out / "words.txt",
        teacher=None if no_teacher else "default",
        settings=DistillSettings(
            min_count=10, steps=STEPS_WITHOUT_TEACHER if no_teacher else STEPS
        ),
        cache=cache,
    )
    print(f"{result.onnx}: {result.teacher_positions:,} teacher-labelled positions")


if __name__ == "__main__":
    main()
