"""The local page on which an operator checks and corrects cuts."""
