"""Reads text from pixels: with the bundled reader, or with the OCR engine of the extra `ocr`."""
