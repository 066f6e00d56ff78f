"""The errors that a user can act on."""

from collections.abc import Sequence

DISTRIBUTION = "ondevice-text"  # On PyPI, "ondevice" is another project.


class OndeviceError(ValueError):
    """Bad input or usage. The message names the cause and the remedy."""


class ExportMismatchError(OndeviceError):
    """An exported file gave other scores than its Keras model, and was discarded."""


def missing_extra(task: str, package: str, extra: str) -> OndeviceError:
    return OndeviceError(
        f"{task} needs {package}, which is not installed. "
        f'Run: pip install "{DISTRIBUTION}[{extra}]"'
    )


def require_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise OndeviceError(f"{name} is {value!r}. Use one of: {', '.join(choices)}.")
