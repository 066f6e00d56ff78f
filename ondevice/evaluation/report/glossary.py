"""What a report's words mean. docs/robustness.md has the finer points."""

from collections.abc import Iterable

from ondevice.data.noise import KINDS
from ondevice.evaluation.results import ConditionResult

NOISE = {
    "drop": "an inner letter is left out: “plese”",
    "add": "a letter is added inside a word: “pleagse”",
    "swap": "two inner letters change places: “plaese”",
    "all": "an inner letter is left out, added or swapped",
    "synthetic": "any letter is left out, added, replaced or swapped",
    "natural": "a word gets a misspelling that people make: “recieve”",
    "keyboard": "a neighbouring key replaces a letter: “pleaae”",
    "split": "a space appears inside a word: “ple ase”",
    "join": "the space after a word is lost: “callme”",
    "stretch": "a letter is repeated: “sooo”",
    "clip": "a long word is cut short: “appoin”",
    "vowels": "inner vowels are left out: “tmrrw”",
    "accents": "accents are lost: “cafe”",
    "case": "a word changes case: “PLEASE”",
    "punctuation": "a text gets other closing punctuation, or an emoji",
    "courtesy": "a text gets a greeting, a please or thanks",
    "letter": "a text gets a long preamble, a signature or both",
    "lookalike": "letters give way to their twins in another alphabet",
    "leet": "digits and signs replace letters: “fr33”",
    "spaced": "dots, dashes or blanks part the letters: “f.r.e.e”",
    "invisible": "characters of no width part the letters",
    "styled": "letters become full-width, circled or mathematical",
    "stretched": "vowels or the last letter are drawn out: “freeee”",
    "worst": "a search finds the typos that do most harm",
}

# By a column's heading without its unit, or by a remark in a cell.
TERMS = {
    "accuracy": "The share of answers that are right, sure or not.",
    "micro-F1": "F1 over every label of every text.",
    "words right": "The share of words that are right after correcting.",
    "points lost": "The figure on clean text, less that under the noise.",
    "fixed": "The share of misspelled words that come out right.",
    "broken": "The share of correct words that are changed.",
    "macro-F1": "The mean of the classes' F1, in which a rare class counts like a common one.",
    "exact": "The share of texts whose whole set of labels is right.",
    "slot F1": "F1 over all slots. A slot is right if its name, start and end all match.",
    "frame": "The share of texts whose class and slots are all right.",
    "coverage": "The share of answers that are sure.",
    "stay sure": "The share of the sure answers on clean text that the noise leaves as they are.",
    "precision": "The share of sure answers that are right.",
    "sure wrong": "The number of texts whose answer is sure and wrong, as a mean over the runs.",
    "ECE": "Expected calibration error: the mean gap between the scores and the accuracy.",
    "off-topic accepted": "The share of off-topic texts that get a sure answer.",
    "latency": "The median time for one text, called from Python on the measuring machine.",
    "on the front": "No other model does better under noise without being larger.",
    "trained on": "Training added this kind of noise, so the figure flatters the model.",
    "unseen": "Training never added this kind of noise.",
    "folded away": "The model undoes this noise before it reads a text, so no mean counts it.",
    "changed no text": "These texts have nothing for this noise to change, so no mean counts it.",
    "searched": "The typos were chosen to do harm, so no mean counts them.",
    "recorded": "The test set's own misspelled texts, from its column “noisy”.",
}


def noise_meaning(kind: str) -> str:
    return NOISE.get(kind, "a noise function of your own")


def level_unit(kind: str) -> str:
    """What the number in a condition's name counts."""
    if kind == "worst":
        return "typos"
    if kind not in KINDS:
        return "% rate"
    return "% of texts" if KINDS[kind].surrounds else "% of words"


def condition_meaning(condition: ConditionResult) -> str:
    meaning = noise_meaning(condition.kind)
    if condition.kind not in KINDS or condition.level == 100:
        return meaning
    return f"in {condition.level}{level_unit(condition.kind)}, {meaning}"


def explained(words: Iterable[str]) -> dict[str, str]:
    """Those of `words` that need it, each with its meaning."""
    used = {word.removesuffix(" %") for word in words}
    return {term: meaning for term, meaning in TERMS.items() if term in used}
