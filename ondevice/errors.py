"""The errors that a user can act on."""

from collections.abc import Sequence


class OndeviceError(ValueError):
    """Bad input or usage. The message names the cause and the remedy."""


class ExportMismatchError(OndeviceError):
    """An exported file gave other scores than its Keras model, and was discarded."""


def missing_extra(task: str, package: str, extra: str) -> OndeviceError:
    return OndeviceError(
        f"{task} needs {package}, which is not installed. "
        f'In a clone of ondevice, run: pip install -e ".[{extra}]"'
    )


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise OndeviceError(f"{name} is {value!r}. Use one of: {', '.join(choices)}.")
