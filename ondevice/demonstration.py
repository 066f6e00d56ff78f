"""The whole job, on a small model-written intent set that ships with the package."""

from pathlib import Path

from ondevice.files import PathLike
from ondevice.runtime import load_classifier, load_corrector
from ondevice.training.pipeline import train

INTENTS = Path(__file__).parent / "assets" / "intents.csv"
SENTENCES = (
    "waht is the waether forcast for tomorow",
    "plese set an alram for seven in the mornig",
    "trun off the ligths in the kitchn",
)


def demo(out: PathLike) -> str:
    """Trains into `out`, and returns a report of what each exported file makes of some typos."""
    result = train(INTENTS, out)
    lines = []
    for path in (result.tflite, result.onnx):
        lines.append(f"{path} ({path.stat().st_size / 1000:.0f} kB)")
        answers = load_classifier(path).predict_batch(SENTENCES)
        for sentence, answer in zip(SENTENCES, answers, strict=True):
            lines.append(f"  {sentence:<44} -> {answer.label} ({answer.score:.2f})")
    corrector = load_corrector()
    lines.append("the bundled spelling corrector")
    lines += [f"  {sentence:<44} -> {corrector.correct(sentence)}" for sentence in SENTENCES]
    return "\n".join(lines)
