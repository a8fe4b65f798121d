"""The watch folder: every scan that arrives is delivered once, or set aside with its reason."""
