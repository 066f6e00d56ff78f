"""The C engine's corrector, from Python."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_float, c_int, c_size_t, c_void_p, string_at

from ondevice.engine import Opened
from ondevice.threads import in_thread

# A word's start and end in bytes, whether it changes, and each alternative's probability.
Decision = tuple[int, int, bool, list[tuple[bytes, float]]]


class _Alternative(ctypes.Structure):
    _fields_ = (("text", c_void_p), ("size", c_size_t), ("probability", c_float))


class _Word(ctypes.Structure):
    _fields_ = (
        ("start", c_size_t),
        ("end", c_size_t),
        ("change", c_int),
        ("count", c_int),
        ("alternatives", _Alternative * 5),
    )


_EACH_WORD = CFUNCTYPE(None, c_void_p, POINTER(_Word))


class _Options(ctypes.Structure):
    _fields_ = (
        ("caution", c_float),
        ("each_word", _EACH_WORD),
        ("context", c_void_p),
        ("typing", c_int),
    )


class CorrectorEngine(Opened):
    """`keep` is the words to leave as they are typed, as lines of UTF-8."""

    _PREFIX = "ondevice_corrector"

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._kept: dict[int | None, bytes] = {}  # the list that each state holds

    def _new_state(self) -> int | None:
        state: int | None = self._c.ondevice_corrector_state_new(self._model)
        return state

    def _run(self, text: bytes, keep: bytes, options: _Options, out: object, room: int) -> int:
        state = self._borrow()
        try:
            if self._kept.get(state.value, b"") != keep:
                if self._c.ondevice_corrector_keep(state, keep, len(keep)):
                    raise MemoryError
                self._kept[state.value] = keep
            return int(
                self._c.ondevice_correct(state, text, len(text), ctypes.byref(options), out, room)
            )
        finally:
            self._idle.append(state)

    def correct(self, text: bytes, keep: bytes, caution: float, typing: bool = False) -> bytes:
        options = _Options(caution, typing=bool(typing))
        size, room = len(text) * 5 // 4 + 64, 0
        while size > room:
            out = ctypes.create_string_buffer(room := size)
            size = self._run(text, keep, options, out, room)
        return out.raw[:size]

    def decisions(
        self, text: bytes, keep: bytes, caution: float, typing: bool = False
    ) -> list[Decision]:
        found: list[Decision] = []

        def note(_: object, pointer: "ctypes._Pointer[_Word]") -> None:
            word = pointer.contents
            offered = word.alternatives[: word.count]
            alternatives = [(string_at(a.text, a.size), a.probability) for a in offered]
            found.append((word.start, word.end, bool(word.change), alternatives))

        # ctypes drops what a callback raises, and on the main thread that could be a Ctrl-C.
        options = _Options(caution, _EACH_WORD(note), typing=bool(typing))
        in_thread(lambda: self._run(text, keep, options, None, 0)).result()
        return found
