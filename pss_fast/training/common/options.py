"""Checks the options that all kinds of training share. Importing this loads no torch."""

from pss_fast.errors import OptionError

MAX_EPOCHS = 1000


def check_epochs(epochs: int | None) -> None:
    if epochs is not None and not 1 <= epochs <= MAX_EPOCHS:
        raise OptionError(f"epochs run from 1 to {MAX_EPOCHS}")
