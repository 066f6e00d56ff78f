import json
from pathlib import Path

import click

from ondevice.cli._lines import text_batches, write_lines
from ondevice.cli._options import PATH
from ondevice.runtime import load_classifier
from ondevice.runtime.classifier import Prediction


def _plain(result: Prediction) -> str:
    label = " ".join(result.label.replace("\t", " ").splitlines())
    return f"{label}\t{result.score:.4f}"


def _json(result: Prediction) -> str:
    return json.dumps({"label": result.label, "score": result.score, "sure": result.sure})


@click.command()
@click.argument("file", type=PATH)
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print label, score and sure as JSON.")
def command(file: Path, texts: tuple[str, ...], as_json: bool) -> None:
    """Label each TEXT, or each line of standard input, with an exported FILE."""
    classifier = load_classifier(file)
    for batch in text_batches(texts):
        write_lines(map(_json if as_json else _plain, classifier.predict_batch(batch)))
