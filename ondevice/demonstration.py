"""The whole job, on a small model-written intent set that ships with the package."""

from pathlib import Path

from ondevice.files import PathLike
from ondevice.runtime import load_classifier, load_corrector
from ondevice.training.pipeline import train

INTENTS = Path(__file__).parent / "assets" / "intents.csv"
SENTENCES = {
    "misspelled": (
        "waht is the waether forcast for tomorow",
        "plese set an alram for seven in the mornig",
        "trun off the ligths in the kitchn",
    ),
    "with words that no example has": (
        "play me some reggae tunes",
        "add onions to my groceries",
    ),
    "that are polite": (
        "hello, could you play some jazz? Thanks!",
        "sorry to ask, but will it rain today :)",
    ),
    "that refuse": ("don't turn off the lights", "no need to set an alarm"),
    "of no class": ("hello", "how are you today", "who wrote Hamlet", "sdkfj qpwoe zmxn"),
}
WITH_SLOTS = (
    "trun off the ligths in the kitchn",
    "switch on the lihgts in the galley",
    "wil it rain in Lisbon on wendesday",
    "set an alram for 6:45 tomorow",
)


def demo(out: PathLike) -> str:
    """Trains into `out`, and returns a report of what the exported files make of some sentences."""
    result = train(INTENTS, out, slots=True, values=INTENTS.with_name("values.csv"))
    files = (result.tflite, result.onnx)
    lines = [f"{path} ({path.stat().st_size / 1000:.0f} kB)" for path in files]
    models = list(map(load_classifier, files))
    for heading, sentences in SENTENCES.items():
        lines.append(f"{'sentences ' + heading:<50}{'TFLite':<20}ONNX")
        for sentence in sentences:
            answers = (model.predict(sentence) for model in models)
            shown = (f"{a.label if a.sure else 'not sure'} ({a.score:.2f})" for a in answers)
            lines.append("  {:<44} -> {:<20}{}".format(sentence, *shown))
    lines.append("slots, with the listed value that each means")
    for sentence in WITH_SLOTS:
        found = models[0].parse(sentence).slots
        slots = (f"{x.name}: {x.text}" + f" = {x.value}" * bool(x.value) for x in found)
        lines.append(f"  {sentence:<44} -> {', '.join(slots)}")
    corrector = load_corrector()
    lines.append("the bundled spelling corrector")
    lines += [f"  {text:<44} -> {corrector.correct(text)}" for text in SENTENCES["misspelled"]]
    return "\n".join(lines)
