"""English commands and requests, turned into refusals: "don't unlock the door".

The wordings are model-written, and serve to test a model, so training's own must stay different.
A text is used only if its refusal is plainly grammatical, so many commands are passed over.
"""

import random
import re
from collections.abc import Iterable, Sequence

from ondevice.data.examples import Example

# Among reviews or conversation, the odd "go ahead" is no command, and its refusal keeps its class.
_LEAST_SHARE = 0.03

# Of what the listener is to do.
_ORDERS = (
    "don't {}", "dont {}", "do not {}", "Do NOT {}", "please do not {}", "please don't {}",
    "pls dont {}", "don't {} please", "no, don't {}", "wait, don't {}", "actually don't {}",
    "no need to {}", "there's no need to {}", "you don't have to {}", "you needn't {}",
    "you shouldn't {}", "you must not {}", "I don't want you to {}", "I'd rather you didn't {}",
    "I didn't ask you to {}", "could you not {}", "better not {}", "whatever you do, don't {}",
    "make sure you don't {}", "on second thought, do not {}",
)  # fmt: skip
# Of what the speaker is to do.
_INTENTIONS = (
    "I don't want to {}", "i dont want to {}", "I do not wish to {}", "I don't need to {}",
    "I no longer want to {}", "I'd rather not {}", "I would prefer not to {}", "i don't wanna {}",
    "I don't really want to {}", "I've decided not to {}", "I have no need to {}",
)  # fmt: skip
# Of a thing.
_WISHES = (
    "I don't want {}", "i dont need {}", "I do not want {}", "I no longer need {}",
    "I don't need {} after all", "no thanks, I don't want {}", "I really don't need {}",
)  # fmt: skip

_VERBS = (
    "activate|add|apply|arrange|ask|bring|brighten|buy|calculate|cancel|confirm|connect|convert|"
    "create|deactivate|decrease|define|delete|deliver|describe|dim|disable|disconnect|enable|"
    "erase|explain|find|get|give|inform|locate|make|mute|navigate|notify|pay|play|put|read|"
    "recommend|reduce|remind|remove|renew|reorder|replace|reschedule|reserve|resend|resume|send|"
    "set|show|shuffle|shut|skip|snooze|speak|suggest|take|tell|translate|turn|unblock|unlock|"
    "unmute|unsubscribe|verify|wake|withdraw|write"
)
# These may be nouns or adjectives, as in "order status", and count only before an object.
_MAYBE_VERBS = (
    "block|book|call|change|charge|check|clean|clear|close|dial|display|download|email|exchange|"
    "flip|forward|freeze|increase|install|list|lock|look|lower|mail|message|move|open|order|pause|"
    "print|raise|rate|refund|repeat|reply|report|request|reset|restart|return|roll|run|save|"
    "schedule|search|share|ship|start|stop|switch|text|track|transfer|update|upgrade|use"
)
_DETERMINERS = "a|an|the|my|our|some|this|that|these|those|another|all"
_OBJECT = rf"(?:(?:{_DETERMINERS}|me|us|it|everything|on|off|up|down)\b|[$£€]?\d)"
_OWN_VERBS = "do|fly|go|have|hear|know|learn|listen|see|talk|travel|view"  # after "I want to"
_ANY_VERB = f"{_VERBS}|{_MAYBE_VERBS}"
_ASKING = "(?:can|could|would|will) (?:you|u)(?: please)?|please|pls|kindly"
_I_WANT = r"i(?: want| need| would like|'d like|d like)"
_FORMS = [
    (re.compile(pattern, re.IGNORECASE), wordings)
    for pattern, wordings in (
        (rf"((?:(?:{_VERBS}) |(?:{_MAYBE_VERBS}) (?={_OBJECT})).+)", _ORDERS),
        (rf"(?:{_ASKING}|{_I_WANT} you to) ((?:{_ANY_VERB}) .+)", _ORDERS),
        (rf"(?:{_I_WANT} to|i wanna) ((?:{_ANY_VERB}|{_OWN_VERBS})\b.*)", _INTENTIONS),
        (rf"{_I_WANT} ((?:{_DETERMINERS}) .+)", _WISHES),
    )
]
_ENDING = re.compile(r"(?:,? please)?[.!? ]*$", re.IGNORECASE)
# A negation, or a second clause or sentence, which the refusal would not reach.
_UNFIT = re.compile(
    r"[.!?;:,]\s|\n|n't\b|\b(?:not|no|never|none|nothing|nor|cannot|and|but|because|since|so|"
    r"(?:do|does|did|is|are|was|has|have|ca|wo|could|would|should)nt)\b",
    re.IGNORECASE,
)
_FOR_THE_LISTENER = re.compile(r"\b(?:me|us|you|your|sure)\b", re.IGNORECASE)
_SOME = re.compile(r"^((?:\w+ ){0,2})some(?=\b|thing\b)")
_LONGEST = 200


def _choices(text: str) -> Sequence[str]:
    """Every refusal of the text, and none if it is no command."""
    if len(text) > _LONGEST:
        return ()
    text = _ENDING.sub("", text.replace("’", "'"), count=1)
    for form, wordings in () if _UNFIT.search(text) else _FORMS:
        if match := form.fullmatch(text):
            rest = _SOME.sub(r"\1any", match[1][0].lower() + match[1][1:])
            # "I don't want to play jazz" refuses an order too, but not "to wake me".
            is_either = wordings is _ORDERS and not _FOR_THE_LISTENER.search(rest)
            return [wording.format(rest) for wording in (*wordings, *_INTENTIONS * is_either)]
    return ()


def refusals(examples: Iterable[Example], seed: int = 0) -> list[Example]:
    """A refusal of each command, under the command's label, of which a model must not be sure.

    There are none if hardly any text is an English command, as among reviews.
    """
    rows = list(examples)
    found = [
        Example(random.Random(f"refusal {seed} {text}").choice(choices), label)
        for text, label in rows
        if label and (choices := _choices(text))
    ]
    return found if len(found) >= _LEAST_SHARE * len(rows) else []
