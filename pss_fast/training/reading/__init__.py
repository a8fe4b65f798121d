"""Training of the recogniser, which reads lines of text."""
