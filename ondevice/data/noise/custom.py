"""A user's own function as a kind of noise, for training and for evaluation alike."""

import inspect
import random
import re
from collections.abc import Callable

from ondevice.data.noise import KINDS, NoiseKind
from ondevice.errors import OndeviceError

UNNAMED = "custom"
_RESERVED = {*KINDS, "clean", "recorded", "worst"}


def _arguments(function: Callable[..., str]) -> list[str]:
    """Which of the text, the rate and the generator it takes."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Some built-in functions do not say.
        return ["text"]
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names = [p.name for p in positional if p.default is p.empty or p.name in ("rate", "rng")]
    if len(names) > 3 or not positional:
        raise OndeviceError(
            f"The noise function takes ({', '.join(names)}). Let it take (text), (text, rng) or "
            "(text, rate, rng), and return the noisy text."
        )
    if len(names) == 2:
        return ["text", "rate" if names[1] == "rate" else "rng"]
    return ["text", "rate", "rng"][: len(names) or 1]


def custom_kind(function: Callable[..., str]) -> NoiseKind:
    """One that takes no rate has the level 100, and at a lower rate changes that share of texts."""
    name = re.sub(r"\W", "", getattr(function, "__name__", "")).lower().strip("_")
    name = UNNAMED if name in ("", "lambda") else f"custom_{name}" if name in _RESERVED else name
    arguments = _arguments(function)

    def change(text: str, rate: float, rng: random.Random) -> str:
        if "rate" not in arguments and rng.random() >= rate:
            return text
        given = {"text": text, "rate": rate, "rng": rng}
        if not isinstance(noisy := function(*map(given.get, arguments)), str):
            raise OndeviceError(f"The noise {name} returned {noisy!r:.40}. It must return a str.")
        return noisy

    return NoiseKind(name, change, (20, 50) if "rate" in arguments else (100,))
