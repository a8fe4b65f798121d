"""Where work runs: model folders, ONNX sessions and worker processes."""
