"""Puts scanned paper back into documents.

result = pss_fast.split("scan.pdf")
result.documents[0].pages
result.write("out/")
"""

import lazy_loader

__version__ = "0.1.0"

# Each name of __init__.pyi is imported on first use, so that this import loads no heavy library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
