"""What people put around a request: closing punctuation, short courtesies, or a whole letter.

A rate here is the share of texts. The wordings are model-written, and serve to test a model, so
training's own must stay different from them.
"""

import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from ondevice.data.english import are_english
from ondevice.data.examples import Example

_EMOJI = (" 🙂", " 👍", " 🙏", "😊", " 👀", " 😅", " ✨", " :)")
_STOPS = (".", ".", "!", "!", "!!", "!!!", "...", "..", " .", "…")
_QUERIES = ("?", "?", "?", "??", "???", "?!", " ?", "?...")
_QUESTION = re.compile(
    r"(what|when|where|which|who|why|how|(can|could|would|will|do|did) (i|you|we|it)|is|are)\b",
    re.IGNORECASE,
)

_GREETINGS = (
    "hi", "Hi,", "hi there,", "hey", "Hey!", "heya", "hiya,", "hello", "Hello.", "hello again,",
    "hi guys", "Hi team,", "hey folks,", "howdy,", "yo", "Good afternoon,", "evening,", "morning!",
    "greetings,", "excuse me,", "pardon me,", "sorry,", "sorry to be a pain but", "um,", "ok so",
    "right,", "oh and", "btw", "quick one:", "one more thing,", "if you don't mind,",
    "when you get a sec,", "dear sir", "hi, me again.",
)  # fmt: skip
_THANKS = (
    "please", "pls", "plz", "pretty please", "if possible", "if that's ok", "if you would",
    "thanks", "Thanks!", "thank you", "thank u", "thx", "ty", "tysm", "ta", "cheers", "cheers mate",
    "many thanks", "thanks a bunch", "thanks in advance", "thank you kindly", "please and thanks",
    "much appreciated", "appreciate it", "much obliged", "you're a star", "have a good one",
    "take care", "bye for now", "kind regards",
)  # fmt: skip

_SALUTATIONS = (
    "Hello,", "Hi there,", "Hi all,", "Dear team,", "Dear Sir or Madam,", "Good afternoon,",
    "To whom it may concern,", "hey guys,", "Hello again!", "Greetings,",
)  # fmt: skip
_PREAMBLES = (
    "I hope you are keeping well and that things are not too hectic at your end.",
    "Apologies if this has been asked a hundred times before.",
    "sorry in advance for the rambling, it has been one of those weeks",
    "I am fairly new to all of this, so do bear with me.",
    "A friend of mine suggested that I try here first.",
    "First of all I just wanted to say that you have all been lovely so far.",
    "i meant to ask this ages ago but it kept slipping my mind",
    "Forgive my English, it is my second language.",
    "I know you must be terribly busy, so I will try to keep this brief.",
    "This might be a silly one, and feel free to laugh.",
    "My neighbour and I were chatting about this and neither of us had a clue.",
    "long time reader, first time asking lol",
    "I trust that you had a pleasant break and are easing back into things.",
    "Not sure whether I have come to the right place, but here goes.",
    "To give you a bit of background, I have never been much good with technology.",
    "Anyway, enough about me, I had better get to the point.",
)
_CLOSINGS = (
    "Thanks ever so much for taking the trouble.",
    "Any help at all would be gratefully received.",
    "I look forward to hearing from you in due course.",
    "Sorry again for the bother, and enjoy the rest of your week.",
    "Do say if anything above is unclear.",
    "hope that makes sense, thanks for bearing with me",
)
_SIGN_OFFS = (
    "Best regards,", "Kind regards,", "Best,", "Yours faithfully,", "Sincerely,", "All the best,",
    "Warm wishes,", "Thanks and regards,", "Cheers,", "--",
)  # fmt: skip
_NAMES = ("Alex", "Sam", "Maria", "Chris", "Priya", "Tom", "Anna", "Omar", "Kim", "David")
_FOOTERS = (
    "Sent from my phone",
    "Sent from a mobile device, please excuse brevity and typos",
    "Office Manager | Example Ltd\nTel: 555-0100\nwww.example.com",
    "Senior Analyst, Example Inc.\nname@example.com",
    "Department of Examples\n1 Example Street, Anytown",
    "Please consider the environment before printing.",
    "The contents are confidential and intended solely for the addressee.",
    "The views expressed are my own and not those of my employer.",
)

_TELLING_SHARE = 0.25  # of a blind guess's errors, which the closing mark saves: 0.48 on mrda


def punctuation(text: str, rate: float, rng: random.Random) -> str:
    """A question stays a question, and nothing else becomes one."""
    if rng.random() >= rate:
        return text
    bare = text.rstrip(".!?…。！？ ")
    is_question = not {"?", "？"}.isdisjoint(text[len(bare) :]) or _QUESTION.match(text)
    endings = [bare + mark for mark in (_QUERIES if is_question else _STOPS)]
    endings += [text + emoji for emoji in _EMOJI]
    return rng.choice([ending for ending in endings if ending != text])


def _sides(rng: random.Random) -> tuple[bool, bool]:
    """Whether something goes before the text, and whether something goes after it."""
    return rng.choice(((True, False), (False, True), (True, True)))


def courtesy(text: str, rate: float, rng: random.Random) -> str:
    if rng.random() >= rate:
        return text
    before, after = _sides(rng)
    if before:
        text = f"{rng.choice(_GREETINGS)} {text}"
    if after:
        pause = rng.choice(("", ",", ".")) * text[-1:].isalnum()
        text = f"{text}{pause} {rng.choice(_THANKS)}"
    return text


def letter(text: str, rate: float, rng: random.Random) -> str:
    if rng.random() >= rate:
        return text
    (before, after), lines = _sides(rng), [text]
    if before:
        lines[:0] = [rng.choice(_SALUTATIONS), " ".join(rng.sample(_PREAMBLES, rng.randint(1, 3)))]
    if after:
        lines += rng.sample(_CLOSINGS, rng.randint(0, 1))
        lines += [rng.choice(each) for each in (_SIGN_OFFS, _NAMES, _FOOTERS)]
    return "\n".join(lines)


def _endings_tell_classes(examples: Sequence[Example]) -> bool:
    by_ending: dict[str, Counter[str]] = defaultdict(Counter)
    for text, label in examples:
        last = unicodedata.normalize("NFKC", text[-1:])
        by_ending[last if last in ".!?。" else ""][label] += 1
    blind = max(Counter(label for _, label in examples).values())
    # Each further ending gets one row right for nothing.
    informed = sum(max(labels.values()) for labels in by_ending.values()) - (len(by_ending) - 1)
    return informed - blind > _TELLING_SHARE * (len(examples) - blind)


def unsuited_kinds(examples: Sequence[Example]) -> tuple[tuple[str, ...], str]:
    """The kinds that would be no fair test of these rows, and why."""
    if _endings_tell_classes(examples):
        return ("punctuation", "courtesy", "letter"), "a text's closing mark tells its class"
    if not all(are_english([text for text, _ in examples])):
        return ("courtesy", "letter"), "the test set is not English"
    return (), ""
