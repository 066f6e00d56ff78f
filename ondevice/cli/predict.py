import json
from pathlib import Path

import click

from ondevice.cli._lines import text_batches, write_lines
from ondevice.cli._options import PATH
from ondevice.runtime import load_classifier, load_corrector
from ondevice.runtime.classifier import Prediction
from ondevice.runtime.ensembling import CorrectedClassifier


def _plain(result: Prediction) -> str:
    label = " ".join(result.label.replace("\t", " ").splitlines())
    return f"{label}\t{result.score:.4f}"


def _json(result: Prediction) -> str:
    return json.dumps({"label": result.label, "score": result.score, "sure": result.sure})


@click.command()
@click.argument("file", type=PATH)
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print label, score and sure as JSON.")
@click.option(
    "--corrector", type=PATH, help="Correct the text first, with this file or with 'english'."
)
@click.option("--samples", default=1, help="Average over this many of the corrector's readings.")
def command(
    file: Path, texts: tuple[str, ...], as_json: bool, corrector: Path | None, samples: int
) -> None:
    """Label each TEXT, or each line of standard input, with an exported FILE."""
    if samples != 1 and corrector is None:
        raise click.UsageError("--samples draws from a corrector. Add --corrector english.")
    plain = load_classifier(file)
    classifier = (
        CorrectedClassifier(plain, load_corrector(corrector), samples) if corrector else plain
    )
    for batch in text_batches(texts):
        write_lines(map(_json if as_json else _plain, classifier.predict_batch(batch)))
