import pytest

from pss_fast.files.pdf_copy import document


@pytest.fixture(params=["in memory", "streamed"])
def both_ways(request, monkeypatch):
    """Large documents are built in another way than small ones."""
    if request.param == "streamed":
        monkeypatch.setattr(document, "_MAX_BYTES_IN_MEMORY", 0)
