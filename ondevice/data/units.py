"""Sizes and shares, as users write and read them."""

import re

from ondevice.errors import OndeviceError

_BYTES = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}


def parse_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]i?|)b?", str(size).strip().lower())
    if not match:
        raise OndeviceError(f"Cannot read the size {size!r}. Write it as 100kB, 1.5MB or 65536.")
    return round(float(match[1]) * _BYTES[match[2]])


def parse_share(name: str, share: float | str) -> float:
    text = str(share).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise OndeviceError(f"{name} is {share!r}. Give a share, as in 0.9 or 90%.")
    return value


def show_size(size: int | None) -> str:
    return "unknown" if size is None else f"{size / 1000:,.0f} kB"
