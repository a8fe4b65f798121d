"""A seeded strip-cut shredder, and pages to feed it."""
