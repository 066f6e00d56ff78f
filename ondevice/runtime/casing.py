"""Writing a correction the way its word was typed."""


def restore_case(spelling: str, typed: str) -> str:
    """`spelling` is in lower case: "Teh" gets "The", "TEH" "THE", and "iPhnoe" "iPhone"."""
    if "’" in typed:
        spelling = spelling.replace("'", "’")
    if len(typed) > 1 and typed.isupper():
        return spelling.upper()
    shared = 0
    while shared < min(len(spelling), len(typed)) and typed[shared].lower() == spelling[shared]:
        shared += 1
    if not shared and typed[:1].isupper():
        return spelling[:1].upper() + spelling[1:]
    return typed[:shared] + spelling[shared:]
