"""A pretrained BERT masked language model, run by onnxruntime, and RED's likelihood from it."""

import hashlib
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError, missing_extra
from ondevice.red.hub import ModelFiles, json_object
from ondevice.red.parameters import DEFAULT_TEACHER
from ondevice.red.posterior import Vector

_MOST_PIECES = 3
_CONTEXT_PIECES = 62  # on each side, so a text of any length costs time in proportion


class Teacher:
    """BERT with its masked-LM head, from a Hugging Face name or a folder of the same files.

    The folder holds `config.json`, `vocab.txt`, `model.safetensors` and maybe
    `tokenizer_config.json`. With `int8` the model runs about twice as fast.
    """

    def __init__(self, model: str | Path = DEFAULT_TEACHER, *, int8: bool = True) -> None:
        for package in ("tokenizers", "onnx", "safetensors", "huggingface_hub"):
            if importlib.util.find_spec(package) is None:
                raise missing_extra("The teacher", package, "train")
        from safetensors.numpy import load_file

        from ondevice.red.bert_graph import masked_lm_graph, open_graph, read_config

        files = ModelFiles(model)
        config = read_config(files)
        checkpoint = files.read("model.safetensors", load_file)
        if "cls.predictions.bias" not in checkpoint:
            raise OndeviceError(
                f"The teacher {model} has no masked-LM head (cls.predictions). "
                f"Use a pretrained model that was not fine-tuned, such as {DEFAULT_TEACHER}."
            )
        self.vocabulary = files.read("vocab.txt", read_pieces)
        self.ids = {piece: index for index, piece in enumerate(self.vocabulary)}
        self.embeddings: NDArray[np.float32] = checkpoint[
            "bert.embeddings.word_embeddings.weight"
        ].astype(np.float32)
        self.max_pieces: int = config["max_position_embeddings"] - 2
        self.mask = self.ids["[MASK]"]
        self._tokenizer, options_used = word_piece_tokenizer(files, self.ids)
        # Predictions are cached under this, and they depend on how the text was cut.
        identity = checkpoint["cls.predictions.bias"].tobytes() + repr(options_used).encode()
        self.fingerprint = hashlib.sha256(identity).hexdigest()
        self._pieces: dict[str, tuple[int, ...]] = {}
        self._session = open_graph(masked_lm_graph(checkpoint, config, int8))

    def pieces(self, words: Sequence[str]) -> list[tuple[int, ...]]:
        """The word-piece ids of each word; never empty."""
        if new := list({word for word in words if word not in self._pieces}):
            encodings = self._tokenizer.encode_batch(
                [w.encode(errors="ignore").decode() for w in new]
            )
            for word, encoding in zip(new, encodings, strict=True):
                self._pieces[word] = tuple(encoding.ids) or (self.ids["[UNK]"],)
        return [self._pieces[word] for word in words]

    def fill(self, sentences: Sequence[Sequence[int]]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Yield (sentence index, log-probabilities [its masks, pieces]), in no fixed order.

        Sentences are piece ids, without [CLS] and [SEP]. Those of one length share a pass.
        """
        from ondevice.red.bert_graph import passes

        rows = [[self.ids["[CLS]"], *sentence, self.ids["[SEP]"]] for sentence in sentences]
        for batch in passes(rows):
            ids = np.array([rows[i] for i in batch], np.int64)
            masked = ids == self.mask
            feed = {"pieces": ids, "masked": np.flatnonzero(masked).astype(np.int64)}
            answers = self._session.run(None, feed)[0]
            yield from zip(batch, np.split(answers, masked.sum(1).cumsum()[:-1]), strict=True)


def read_pieces(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").rstrip("\n").split("\n")


def word_piece_tokenizer(files: ModelFiles, ids: dict[str, int]) -> tuple[Any, dict[str, Any]]:
    """The model's tokenizer, and the options that its `tokenizer_config.json` gave it."""
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    name = "tokenizer_config.json"
    # Without the file, or the key, only the vocabulary says whether the model reads capitals.
    config = {"do_lower_case": "A" not in ids} | files.read(name, json_object, {})
    options: dict[str, Any] = {
        "lowercase": config["do_lower_case"],
        "strip_accents": config.get("strip_accents"),
        "handle_chinese_chars": config.get("tokenize_chinese_chars", True),
    }
    if not all(isinstance(value, bool | None) for value in options.values()):
        raise OndeviceError(f"The {name} of {files.name} is damaged. Download it again.")
    tokenizer = Tokenizer(models.WordPiece(ids))
    tokenizer.normalizer = normalizers.BertNormalizer(**options)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer.compile(), options


class MaskedLM:
    """BERT's probability of a word, with its place masked and the other tokens as typed.

    A word of two or three pieces is scored on as many masks, as the product of their
    probabilities. A longer one, like an unknown one, has the log-probability `unknown`.
    """

    def __init__(
        self, model: str | Path = DEFAULT_TEACHER, *, int8: bool = True, unknown: float = -20.0
    ) -> None:
        self._teacher, self.unknown = Teacher(model, int8=int8), float(unknown)

    def whole_words(self) -> list[str]:
        """The model's words of one piece: a vocabulary that needs only one pass a token."""
        return [piece for piece in self._teacher.vocabulary if piece.isalpha() and piece.isascii()]

    def __call__(
        self, tokens: Sequence[str], candidates: Mapping[int, Sequence[str | None]]
    ) -> dict[int, Vector]:
        teacher = self._teacher
        teacher.pieces(
            [*tokens, *(word for words in candidates.values() for word in words if word)]
        )
        typed = teacher.pieces(tokens)
        sentence = [piece for pieces in typed for piece in pieces]
        if tokens and tokens[-1].isalnum():
            # Without an ending, BERT takes a mask in the last place for the full stop.
            sentence += teacher.pieces(["."])[0]
        starts = np.cumsum([0, *map(len, typed)]).tolist()
        reach = min(_CONTEXT_PIECES, (teacher.max_pieces - _MOST_PIECES) // 2)
        questions, wanted = [], []
        for place, words in candidates.items():
            before = sentence[max(starts[place] - reach, 0) : starts[place]]
            after = sentence[starts[place + 1] : starts[place + 1] + reach]
            spelled = {i: teacher.pieces([word])[0] for i, word in enumerate(words) if word}
            for count in range(1, _MOST_PIECES + 1):
                if group := {i: ids for i, ids in spelled.items() if len(ids) == count}:
                    questions.append([*before, *[teacher.mask] * count, *after])
                    wanted.append((place, group))
        scores = {place: np.full(len(words), self.unknown) for place, words in candidates.items()}
        for index, answers in teacher.fill(questions):
            place, group = wanted[index]
            ids = np.array(list(group.values()))
            scores[place][list(group)] = answers[np.arange(len(answers)), ids].sum(1)
        return scores
