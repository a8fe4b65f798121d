"""Training and explaining. The only part of the package that imports torch."""
