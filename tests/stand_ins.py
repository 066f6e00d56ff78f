"""Small files under the names that the docs' examples use, made from the demo's sentences."""

import csv
import gzip
import shutil

from ondevice.demonstration import INTENTS


def write_table(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(
            [header, *rows]
        )


def write_stand_ins(folder, trained):
    with INTENTS.open(encoding="utf-8") as file:
        header, *rows = (cells[:2] for cells in csv.reader(file))
    parts = {"tickets": rows, "train": rows, "dev": rows[1::5], "test": rows[::5]}
    for name, part in parts.items():
        for suffix in ("csv", "tsv"):
            write_table(folder / f"{name}.{suffix}", header, part)

    texts = [text for text, _ in rows]
    words = sorted({word for text in texts for word in text.lower().split() if word.isalpha()})
    for name, lines in {"corpus": texts, "dictionary": words, "jargon": ["kubectl"]}.items():
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "corpus.txt.gz").write_bytes(gzip.compress((folder / "corpus.txt").read_bytes()))

    (folder / "out").mkdir()
    for path in (trained.keras, trained.tflite, trained.onnx):
        shutil.copy(path, folder)
        shutil.copy(path, folder / "out")
    for name in ("new", "shipped"):
        shutil.copy(trained.tflite, folder / f"{name}.tflite")
    return folder
