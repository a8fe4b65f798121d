"""Runs the splitter in production: batches, Ray, the watch folder, HTTP and the review page."""
