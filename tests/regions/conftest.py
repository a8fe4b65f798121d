import pytest

from pss_fast import RegionFinder


@pytest.fixture(scope="session")
def finder():
    return RegionFinder(device="cpu")
