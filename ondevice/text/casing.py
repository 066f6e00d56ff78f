"""Comparing words whatever their case, and writing a correction the way its word was typed."""


def fold_case(word: str) -> str:
    """As a vocabulary spells it: in lower case, with straight apostrophes."""
    return word.lower().replace("’", "'")


def restore_case(spelling: str, typed: str) -> str:
    """`spelling` is in lower case: "Teh" gets "The", "TEH" "THE", and "iPhnoe" "iPhone"."""
    if "’" in typed:
        spelling = spelling.replace("'", "’")
    if len(typed) > 1 and typed.isupper():
        return spelling.upper()
    if (gap := spelling.find(" ")) >= 0:  # A split keeps each letter's case, as in "can I".
        whole = restore_case(spelling.replace(" ", "", 1), typed)
        return f"{whole[:gap]} {whole[gap:]}"
    shared = 0
    while shared < min(len(spelling), len(typed)) and typed[shared].lower() == spelling[shared]:
        shared += 1
    if not shared and typed[:1].isupper():
        return spelling[:1].upper() + spelling[1:]
    return typed[:shared] + spelling[shared:]
