"""What the four jobs share: the training loop, the backbone, export to ONNX, and the commands."""
