"""The fixed words of settings, for profiles and flags alike. This loads no other module."""

_OTHER_SPELLINGS = {"tif": "tiff"}


def choice(written: str) -> str:
    """The word as the docs list it."""
    word = written.lower().replace("_", "-")
    return _OTHER_SPELLINGS.get(word, word)
