"""Pages -> cues -> start probabilities -> documents."""
