import pytest

import pss_fast
from stationery import write_documents


@pytest.fixture(scope="session")
def grouper():
    return pss_fast.Grouper(ocr=False)


@pytest.fixture
def documents(tmp_path):
    return write_documents(tmp_path / "documents")
