"""Each corrector's readings of the noisy texts of a task, cached text by text."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.common import for_peers
from benchmarks.papers.baselines import SAMPLES, Shortlists, is_word, read_with_bert, seed
from benchmarks.papers.rows import answered, read_corpus, read_rows, sample
from benchmarks.peers.correctors import SYMSPELL_WORDS
from ondevice.red import PUBLISHED, Likelihood, SkipGram
from ondevice.red.bert import Teacher
from ondevice.red.posterior import TOKEN
from ondevice.runtime import ENGLISH_CORRECTOR, load_corrector

Readings = dict[str, list[str]]  # by method: one reading, or an ensemble's samples
FAMILIES = {
    "bert": ("Top-1", "Sun & Jiang", "RED", "RED-Ensemble", "RED, our settings"),
    "skip-gram": ("RED, skip-gram",),
    "student": ("student", "student, ensemble"),
}
_SKIP_GRAM_LINES, _SKIP_GRAM_STEPS = 200_000, 2000


@dataclass(frozen=True)
class Methods:
    data: Path
    work: Path
    name: str
    bert: str
    corrector: Path = ENGLISH_CORRECTOR

    @cached_property
    def _training_texts(self) -> list[str]:
        return [text for row in read_rows(self.data, self.name, "train") for text in row.texts]

    @cached_property
    def words(self) -> list[str]:
        """SymSpell's dictionary, then the names and jargon of the task's training split."""
        listed = [line.split()[0] for line in SYMSPELL_WORDS.read_text("utf-8-sig").splitlines()]
        counts = Counter(token for text in self._training_texts for token in TOKEN.findall(text))
        own = [
            word
            for word, count in counts.most_common()
            if count > 1 and is_word(word) and word.isascii()
        ]
        return list(dict.fromkeys(listed + own))

    @cached_property
    def teacher(self) -> Teacher:
        return Teacher(self.bert)

    @cached_property
    def _skip_gram(self) -> Likelihood:
        lines = sample(read_corpus(self.data), _SKIP_GRAM_LINES) + self._training_texts
        steps = min(_SKIP_GRAM_STEPS, len(lines) // 10)
        return SkipGram.train(lines, min_count=3, steps=steps)

    def _with_bert(self, texts: Sequence[str]) -> list[Readings]:
        return read_with_bert(self.teacher, self.words, texts)

    def _with_skip_gram(self, texts: Sequence[str]) -> Iterable[Readings]:
        shortlists = Shortlists(self.words, texts)
        for text in texts:
            yield {
                "RED, skip-gram": [shortlists.posterior(text, self._skip_gram, PUBLISHED).best()]
            }

    def _with_student(self, texts: Sequence[str]) -> Iterable[Readings]:
        student = load_corrector(self.corrector)
        for text in texts:
            drawn = student.sample(text, SAMPLES, seed(text))
            yield {"student": [student.correct(text)], "student, ensemble": drawn}

    def read(self, texts: Sequence[str], families: Iterable[str]) -> dict[str, Readings]:
        student = hashlib.sha256(self.corrector.read_bytes()).hexdigest()[:12]
        sources = {
            "bert": (f"{self.name}-{Path(self.bert).name}", self._with_bert, 50),
            "skip-gram": (f"{self.name}-skip-gram", self._with_skip_gram, 200),
            "student": (f"student-{student}", self._with_student, 1000),
        }
        found: dict[str, Readings] = {text: {"Naive": [text]} for text in texts}
        for family in families:
            stem, compute, step = sources[family]
            work = self.work if family == "student" else for_peers(self.work)
            path = work / "readings" / f"{stem}.sqlite"
            for text, readings in answered(path, texts, compute, step).items():
                found[text] |= {method: readings[method] for method in FAMILIES[family]}
        return found
