"""Training of the bundled model. The only part of the package that imports torch."""
