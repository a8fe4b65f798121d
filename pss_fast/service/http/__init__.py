"""Serves splitting over HTTP (the extra `serve`)."""
