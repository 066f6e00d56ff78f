"""RED and the baselines of its paper, arranged to correct thousands of texts on one core."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

from ondevice.red import PUBLISHED, Likelihood, Posterior, Red, RedSettings
from ondevice.red.bert import Teacher
from ondevice.red.posterior import TOKEN, Vector

SAMPLES = 10
GAP = 4  # the least distance between tokens that are masked in one pass
_PROPOSALS = 3000  # Sun and Jiang's number for one mask
_MOST_PIECES, _UNKNOWN = 3, -20.0  # as in MaskedLM
_UNASKED = -30.0
Question = tuple[int, int]  # a token's place, and how many masks stand there
Candidates = Mapping[int, Sequence[str | None]]


def is_word(token: str) -> bool:
    return token.replace("'", "").isalpha()


class Shortlists:
    """Finds the neighbours of all the tokens of `texts` at once, far faster than one by one."""

    def __init__(self, words: Sequence[str], texts: Sequence[str]) -> None:
        self._words, self.known = words, set(words)
        tokens = sorted({token for text in texts for token in TOKEN.findall(text)})
        self._near: dict[str, list[np.ndarray]] = {token: [] for token in tokens}
        for metric, k in ((Levenshtein, PUBLISHED.k), (OSA, RedSettings().k)):
            distances = process.cdist(tokens, words, scorer=metric.distance, dtype=np.uint8)
            for token, row in zip(tokens, distances, strict=True):
                self._near[token].append(np.argsort(row, kind="stable")[:k].copy())

    def around(self, tokens: Iterable[str]) -> list[str]:
        """All the candidates of these tokens, commonest first."""
        near = {i for token in tokens for ids in self._near[token] for i in ids.tolist()}
        return [self._words[i] for i in sorted(near | {0})]

    def posterior(self, text: str, likelihood: Likelihood, settings: RedSettings) -> Posterior:
        """What RED gives with the whole vocabulary."""
        return Red(self.around(TOKEN.findall(text)), likelihood, settings).posterior(text)

    def nearest(self, token: str) -> list[str]:
        """The words that tie for nearest, with transpositions or without."""
        found = []
        for metric, ids in zip((Levenshtein, OSA), self._near[token], strict=True):
            distances = {self._words[i]: metric.distance(token, self._words[i]) for i in ids}
            found += [word for word, d in distances.items() if d == min(distances.values())]
        return found

    def top_1(self, text: str) -> str:
        """Each unknown word becomes its nearest by Levenshtein, the commonest winning a tie."""
        return TOKEN.sub(lambda m: self.nearest(m[0])[0] if is_word(m[0]) else m[0], text)


def pack(questions: Sequence[Question], gap: int) -> list[list[Question]]:
    """As few passes as keep their masks `gap` tokens apart."""
    passes: list[list[Question]] = []
    for question in sorted(questions):
        room = [asked for asked in passes if question[0] - asked[-1][0] >= gap]
        if room:
            min(room, key=lambda asked: asked[-1]).append(question)
        else:
            passes.append([question])
    return passes


class SharedPasses:
    """BERT's answers about `texts`, as RED's likelihood and as Sun and Jiang's proposals.

    It is `MaskedLM` with two savings: masks `gap` tokens apart share a pass, and a word of several
    pieces is scored only if one with as many ties for nearest to the token.
    """

    def __init__(
        self, teacher: Teacher, shortlists: Shortlists, texts: Sequence[str], gap: int = GAP
    ) -> None:
        self._teacher, self._shortlists = teacher, shortlists
        self._proposable = np.flatnonzero([p in shortlists.known for p in teacher.vocabulary])
        self._answers: dict[tuple[tuple[str, ...], Question], np.ndarray] = {}
        typed = TOKEN.findall(" ".join(texts))
        teacher.pieces([*typed, *shortlists.around(typed)])  # Its tokenizer is slow to start.
        sentences, asked = [], []
        for tokens in (tuple(TOKEN.findall(text)) for text in texts):
            questions = {
                (place, count)
                for place, token in enumerate(tokens)
                if is_word(token)
                for count in (1, *map(len, teacher.pieces(shortlists.nearest(token))))
                if count <= _MOST_PIECES
            }
            ended = [*tokens, "."] if tokens and tokens[-1].isalnum() else tokens
            for together in pack([*questions], gap):
                pieces = teacher.pieces(ended)
                for place, count in together:
                    pieces[place] = (teacher.mask,) * count
                sentences.append([piece for word in pieces for piece in word])
                asked.append((tokens, together))
        for index, answers in teacher.fill(sentences):
            tokens, together = asked[index]
            parts = np.split(answers, np.cumsum([count for _, count in together])[:-1])
            self._answers |= {(tokens, q): part for q, part in zip(together, parts, strict=True)}

    def __call__(self, tokens: Sequence[str], candidates: Candidates) -> dict[int, Vector]:
        def score(place: int, word: str | None) -> float:
            if word is None or len(ids := self._teacher.pieces([word])[0]) > _MOST_PIECES:
                return _UNKNOWN
            answers = self._answers.get((tuple(tokens), (place, len(ids))))
            return _UNASKED if answers is None else float(answers[range(len(ids)), ids].sum())

        return {at: np.array([score(at, w) for w in words]) for at, words in candidates.items()}

    def sun_and_jiang(self, text: str) -> str:
        """An unknown word becomes the nearest of BERT's proposals, the likeliest winning a tie.

        Known words stay: BERT seldom proposes a rare one, and the method would replace them all.
        """
        parts = TOKEN.split(text)
        tokens = tuple(parts[1::2])
        for place, token in enumerate(tokens):
            if is_word(token) and token not in self._shortlists.known:
                chances = self._answers[tokens, (place, 1)][0, self._proposable]
                best = self._proposable[np.argsort(-chances)[:_PROPOSALS]].tolist()
                proposals = [self._teacher.vocabulary[i] for i in best]
                found = process.extractOne(token, proposals, scorer=Levenshtein.distance)
                parts[2 * place + 1] = found[0]
        return "".join(parts)


def read_with_bert(
    teacher: Teacher, words: Sequence[str], texts: Sequence[str]
) -> list[dict[str, list[str]]]:
    """For each text, each method's readings of it: one, or an ensemble's samples."""
    shortlists = Shortlists(words, texts)
    bert, found = SharedPasses(teacher, shortlists, texts), []
    for text in texts:
        published = shortlists.posterior(text, bert, PUBLISHED)
        tuned = shortlists.posterior(text, bert, RedSettings())
        found.append(
            {
                "Top-1": [shortlists.top_1(text)],
                "Sun & Jiang": [bert.sun_and_jiang(text)],
                "RED": [published.best()],
                "RED-Ensemble": published.sample(SAMPLES, seed(text)),
                "RED, our settings": [tuned.best()],
            }
        )
    return found


def seed(text: str) -> int:
    """The two texts of a pair should not draw the same random numbers."""
    return sum(text.encode())
