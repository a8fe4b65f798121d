"""Trains the networks that segment web pages."""
