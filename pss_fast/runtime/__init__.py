"""Runs work for every job: the worker pool, model folders, ONNX sessions, devices and FAISS."""
