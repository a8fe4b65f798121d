"""Checks the options that all kinds of training share. Importing this loads no torch."""

MAX_EPOCHS = 1000
