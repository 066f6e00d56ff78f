"""Makes the bundled English corrector, from permissively licensed sources only.

python benchmarks/corrector_recipe.py DATA_FOLDER --out FOLDER

Then copy corrector.keras and corrector.onnx to ondevice/assets. It needs Debian's `scowl`.
"""

from pathlib import Path

import click
from common import data_argument, split_file
from corrector_peers import SYMSPELL_WORDS

from ondevice.distillation import distill
from ondevice.red import DistillSettings
from ondevice.red.sources import read_texts, read_word_lists

CORPORA = (
    "common_voice",
    "tatoeba",
    "taskmaster",
    "self_dialogue",
    "star",
    "multidogo",
    "synthetic_persona_chat",
)


def word_list(scowl: Path) -> dict[str, float]:
    """SCOWL's everyday American and British words, with SymSpell's counts."""
    words: dict[str, float] = {}
    for path in sorted(scowl.iterdir()):
        dialect, _, kind = path.stem.partition("-")
        largest = 40 if kind == "abbreviations" else 50
        if dialect in ("english", "american", "british") and int(path.suffix[1:]) <= largest:
            entries = path.read_text("utf-8").lower().split()
            words |= {w: 0 for w in entries if kind == "contractions" or not w.endswith("'s")}
    # The counts would make common words of fragments such as "dir" and "som".
    counted = read_word_lists([SYMSPELL_WORDS])
    return words | {w: count if w in words or len(w) > 4 else 0 for w, count in counted.items()}


def assistant_requests(data: Path) -> list[str]:
    """clinc150's training texts, less any that is also a dev or test text."""

    def bare(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    train, *others = (read_texts(split_file(data, "clinc150", s)) for s in ("train", "dev", "test"))
    evaluated = {bare(text) for texts in others for text in texts}
    return [text for text in train if bare(text) not in evaluated]


@click.command()
@data_argument
@click.option("--out", type=click.Path(path_type=Path), required=True)
@click.option(
    "--scowl", type=click.Path(exists=True, path_type=Path), default="/usr/share/dict/scowl"
)
@click.option("--cache", type=click.Path(path_type=Path))
@click.option("--no-teacher", is_flag=True, help="The same student, to see what the teacher adds.")
@click.option("--no-clinc", is_flag=True, help="Keep clinc150's domain wholly unseen.")
def main(
    data: Path, out: Path, scowl: Path, cache: Path | None, no_teacher: bool, no_clinc: bool
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    lines = (f"{word} {count:.0f}\n" for word, count in word_list(scowl).items())
    (out / "words.txt").write_text("".join(lines), "utf-8")
    corpus = [data / "corpus" / f"{name}.txt.gz" for name in CORPORA]
    if not no_clinc:
        corpus.append(out / "requests.txt")
        corpus[-1].write_text("\n".join(assistant_requests(data)), "utf-8")
    result = distill(
        corpus,
        out,
        words=out / "words.txt",
        teacher=None if no_teacher else "default",
        settings=DistillSettings(min_count=10),
        cache=cache,
    )
    print(f"{result.onnx}: {result.teacher_positions:,} teacher-labelled positions")


if __name__ == "__main__":
    main()
