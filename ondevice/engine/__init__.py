"""The C engine, from Python. include/ondevice.h is its manual."""

import abc
import ctypes
import functools
import importlib.util
import struct
from collections.abc import Iterable, Sequence
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_size_t, c_void_p

DEFAULT_CACHE_BYTES = 4_000_000  # four times the header's, which is for phones
_UNSUPPORTED, _NO_MEMORY = 3, 4


class Refusal(Exception):
    """The engine cannot run a file. The message says why."""


class Damage(Refusal):
    """The fault is the file's, so no build of the engine will run it."""


class _Prediction(ctypes.Structure):
    _fields_ = (("label", c_int), ("score", c_float), ("sure", c_int))


class _Weight(ctypes.Structure):
    _fields_ = (("start", c_size_t), ("end", c_size_t), ("weight", c_float))


# An `ondevice_prediction` with room to spare, and then each `ondevice_slot`.
_PARSE, _SLOT = struct.Struct("ifi0N"), struct.Struct("NNiif0N")
_USUAL_SLOTS = 16
_UsualParse = ctypes.c_char * (_PARSE.size + _USUAL_SLOTS * _SLOT.size)

# Its start and end in bytes, the index of its name, that of its value or -1, and its score.
FoundSlot = tuple[int, int, int, int, float]

_FUNCTIONS = {
    "open": (c_int, c_char_p, c_size_t, POINTER(c_void_p), POINTER(c_char_p)),
    "close": (None, c_void_p),
    "label_count": (c_int, c_void_p),
    "state_new": (c_void_p, c_void_p, c_size_t),
    "state_free": (None, c_void_p),
    "predict_batch": (None, c_void_p, c_char_p, c_void_p, c_size_t, c_void_p, c_void_p),
    "parse": (c_size_t, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p, c_size_t),
    "explain": (c_size_t, c_void_p, c_char_p, c_size_t, c_int, c_void_p, c_size_t),
    "corrector_open": (c_int, c_char_p, c_size_t, POINTER(c_void_p), POINTER(c_char_p)),
    "corrector_close": (None, c_void_p),
    "corrector_state_new": (c_void_p, c_void_p),
    "corrector_state_free": (None, c_void_p),
    "corrector_keep": (c_int, c_void_p, c_char_p, c_size_t),
    "correct": (c_size_t, c_void_p, c_char_p, c_size_t, c_void_p, c_void_p, c_size_t),
}


def library_path() -> str | None:
    """None if ondevice was installed without a C compiler."""
    found = importlib.util.find_spec(f"{__name__}._engine")
    return found.origin if found else None


@functools.cache
def library() -> ctypes.CDLL:
    """Every call into it releases the GIL."""
    if (path := library_path()) is None:
        raise Refusal(
            "ondevice was installed without a C compiler, so it has no engine. "
            "Install gcc or clang, then reinstall ondevice-text."
        )
    opened = ctypes.CDLL(path)
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(opened, f"ondevice_{name}")
        function.restype, function.argtypes = result, arguments
    # Checking its arguments would take a tenth of a prediction, so `top` gives them their types.
    opened.ondevice_predict.restype = _Prediction
    return opened


_as_size = functools.cache(c_size_t)  # of a text, which its model's limit has cut


class Opened(abc.ABC):
    """An open model. Each call borrows a state of its own, so many threads can share it."""

    _PREFIX: str  # of its functions

    def __init__(self, content: bytes) -> None:
        self._model, message = c_void_p(), c_char_p()
        self._idle: list[c_void_p] = []
        self._c = library()
        opening = getattr(self._c, f"{self._PREFIX}_open")
        if status := opening(content, len(content), byref(self._model), byref(message)):
            error = {_UNSUPPORTED: Refusal, _NO_MEMORY: MemoryError}.get(status, Damage)
            raise error((message.value or b"").decode())

    def __del__(self) -> None:
        if self._model:
            for state in self._idle:
                getattr(self._c, f"{self._PREFIX}_state_free")(state)
            getattr(self._c, f"{self._PREFIX}_close")(self._model)

    @abc.abstractmethod
    def _new_state(self) -> int | None: ...

    def _borrow(self) -> c_void_p:
        try:
            return self._idle.pop()
        except IndexError:
            if state := self._new_state():
                return c_void_p(state)
            raise MemoryError from None


class Engine(Opened):
    """An open classifier."""

    _PREFIX = "ondevice"

    def __init__(self, content: bytes, cache_bytes: int = DEFAULT_CACHE_BYTES) -> None:
        super().__init__(content)
        self._cache_bytes, self._predict = cache_bytes, self._c.ondevice_predict
        self.classes: int = self._c.ondevice_label_count(self._model)

    def _new_state(self) -> int | None:
        state: int | None = self._c.ondevice_state_new(self._model, self._cache_bytes)
        return state

    def top(self, text: bytes) -> tuple[int, float]:
        """The likeliest class and its score."""
        state = self._borrow()
        try:
            best = self._predict(state, text, _as_size(len(text)))
        finally:
            self._idle.append(state)
        return best.label, best.score

    def parse(self, text: bytes) -> tuple[int, float, Iterable[FoundSlot]]:
        """The same, and the slots."""
        state, room, out = self._borrow(), _USUAL_SLOTS, _UsualParse()
        try:
            while True:
                at = ctypes.addressof(out)
                count = self._c.ondevice_parse(state, text, len(text), at, at + _PARSE.size, room)
                end = _PARSE.size + count * _SLOT.size
                if count <= room:
                    break
                room, out = count, ctypes.create_string_buffer(end)
        finally:
            self._idle.append(state)
        label, score, _ = _PARSE.unpack_from(out)
        return label, score, _SLOT.iter_unpack(out.raw[_PARSE.size : end])

    def weights(self, text: bytes, label: int) -> list[float]:
        """Of each word, for a class."""
        words, state = (_Weight * len(text))(), self._borrow()
        try:
            count = self._c.ondevice_explain(state, text, len(text), label, words, len(words))
        finally:
            self._idle.append(state)
        return [word.weight for word in words[:count]]

    def _batch(self, texts: Sequence[bytes], predictions: object, scores: object) -> None:
        sizes = (c_size_t * len(texts))()
        sizes[:] = list(map(len, texts))
        state = self._borrow()
        try:
            joined = b"".join(texts)
            self._c.ondevice_predict_batch(state, joined, sizes, len(texts), predictions, scores)
        finally:
            self._idle.append(state)

    def tops(self, texts: Sequence[bytes]) -> list[tuple[int, float]]:
        predictions = (_Prediction * len(texts))()
        self._batch(texts, predictions, None)
        fields = memoryview(predictions).cast("B")
        return list(zip(fields.cast("i")[::3], fields.cast("f")[1::3], strict=True))

    def scores(self, texts: Sequence[bytes]) -> memoryview:
        """float32 `[texts, classes]`."""
        scores = (c_float * (len(texts) * self.classes))()
        self._batch(texts, None, scores)
        return memoryview(scores)
