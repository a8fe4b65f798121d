"""Normalises the fixed words of settings, for profiles and flags. It loads no other module."""

_OTHER_SPELLINGS = {"tif": "tiff"}


def choice(written: str) -> str:
    """Returns the word as the docs spell it."""
    word = written.lower().replace("_", "-")
    return _OTHER_SPELLINGS.get(word, word)
