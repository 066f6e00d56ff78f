"""RED: each token of a noisy text becomes a distribution over vocabulary words."""

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ondevice.errors import OndeviceError, missing_extra
from ondevice.red.parameters import RedSettings
from ondevice.text.casing import fold_case, restore_case

TOKEN = re.compile(r"(\w+(?:['’]\w+)*|\S)")
Vector = NDArray[np.float64]


class Likelihood(Protocol):
    def __call__(
        self, tokens: Sequence[str], candidates: Mapping[int, Sequence[str | None]]
    ) -> Mapping[int, Vector]:
        """For each place in `candidates`, the log-likelihood of each of its words standing there.

        None stands for a word that the model does not know.
        """
        ...


@dataclass(frozen=True)
class Posterior:
    """For token i, the words `candidates[i]` have `probabilities[i]`, best first."""

    tokens: tuple[str, ...]
    candidates: tuple[tuple[str, ...], ...]
    probabilities: tuple[Vector, ...]
    gaps: tuple[str, ...]  # the white space before each token, and after the last

    def _text(self, words: Iterable[str]) -> str:
        pairs = zip(words, self.tokens, strict=True)
        shown = [t if word == fold_case(t) else restore_case(word, t) for word, t in pairs]
        return "".join(gap + word for gap, word in zip(self.gaps, [*shown, ""], strict=True))

    def best(self) -> str:
        """The most probable sentence."""
        return self._text(words[0] for words in self.candidates)

    def sample(self, count: int, seed: int = 0) -> list[str]:
        rng = random.Random(seed)
        choices = list(zip(self.candidates, self.probabilities, strict=True))
        return [
            self._text(rng.choices(words, chances.tolist())[0] for words, chances in choices)
            for _ in range(count)
        ]

    def embeddings(
        self, table: Mapping[str, ArrayLike], unknown: ArrayLike | None = None
    ) -> list[tuple[Vector, Vector]]:
        """For each token, probabilities [k] and vectors [k, d]; `p @ vectors` is the mean.

        A candidate that `table` lacks gets the vector `unknown`, or else is left out.
        """
        found = []
        for token, words, chances in zip(
            self.tokens, self.candidates, self.probabilities, strict=True
        ):
            kept = [i for i, word in enumerate(words) if word in table or unknown is not None]
            if not chances[kept].sum() > 0:
                raise OndeviceError(
                    f"The table has no candidate for {token!r}. Give a vector as `unknown`."
                )
            vectors = np.array([table.get(words[i], unknown) for i in kept], np.float64)
            found.append((chances[kept] / chances[kept].sum(), vectors))
        return found


def log_softmax(logits: Vector) -> Vector:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True)))


class Red:
    """`vocabulary` should have the commonest words first, because they win ties in distance.

    red = Red(words, MaskedLM())
    red.correct("someone is yn a bowlind aley")
    """

    def __init__(
        self, vocabulary: Iterable[str], likelihood: Likelihood, settings: RedSettings | None = None
    ) -> None:
        try:
            from rapidfuzz import distance, process
        except ImportError:
            raise missing_extra("RED", "rapidfuzz", "train") from None
        self._words = list(dict.fromkeys(map(fold_case, vocabulary)))
        if not self._words or isinstance(vocabulary, str):
            raise OndeviceError("The vocabulary has no words. Give a list of them.")
        self._letters = set("".join(self._words))
        self._likelihood, self.settings = likelihood, settings or RedSettings()
        metric = distance.OSA if self.settings.transpositions else distance.Levenshtein
        self._extract, self._distance = process.extract, metric.distance

    def prior(self, token: str) -> tuple[list[str], Vector]:
        """The nearest words and their log-probabilities."""
        token, settings = fold_case(token), self.settings
        found = self._extract(token, self._words, scorer=self._distance, limit=settings.k)
        nearest = {word: distance for word, distance, _ in found}
        if settings.keep_typed:
            nearest[token] = 0
        return list(nearest), log_softmax(-np.array(list(nearest.values())) / settings.tau)

    def _is_open(self, token: str) -> bool:
        # A contraction or a possessive is several word pieces, and would lose to any whole word.
        if (
            self.settings.keep_typed
            and "'" in token
            and (token[-2:] == "'s" or token in self._words)
        ):
            return False
        return token.replace("'", "").isalpha() and not self._letters.isdisjoint(token)

    def posterior(self, text: str) -> Posterior:
        """Numbers, punctuation and words of other scripts have only themselves as candidates."""
        parts = TOKEN.split(text)
        tokens = [fold_case(token) for token in parts[1::2]]
        priors = {at: self.prior(token) for at, token in enumerate(tokens) if self._is_open(token)}
        asked = {place: [*words, None] for place, (words, _) in priors.items()}
        candidates: list[tuple[str, ...]] = [(token,) for token in tokens]
        probabilities = [np.ones(1) for _ in tokens]
        context = parts[1::2]
        for _ in range(self.settings.rounds):
            likelihoods = self._likelihood(context, asked)
            for place, (words, prior) in priors.items():
                scores = np.array(likelihoods[place][:-1], np.float64)
                if self.settings.keep_typed:  # It may be a name, whatever the model thinks of it.
                    own = words.index(tokens[place])
                    scores[own] = np.logaddexp(scores[own], likelihoods[place][-1])
                chances = np.exp(log_softmax(prior + scores))
                order = np.argsort(-chances, kind="stable")
                candidates[place] = tuple(words[i] for i in order)
                probabilities[place] = chances[order]
            read = zip(candidates, parts[1::2], strict=True)
            context, before = [restore_case(words[0], typed) for words, typed in read], context
            if context == before:
                break
        return Posterior(
            tuple(parts[1::2]), tuple(candidates), tuple(probabilities), tuple(parts[::2])
        )

    def correct(self, text: str) -> str:
        return self.posterior(text).best()

    def sample(self, text: str, count: int, seed: int = 0) -> list[str]:
        return self.posterior(text).sample(count, seed)
