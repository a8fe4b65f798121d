"""The HTTP server (the extra `serve`)."""
