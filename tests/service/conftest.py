import pytest

from pss_fast.splitting import splitter
from pss_fast.splitting.model import DEFAULT_MODEL, SplittingModel


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture(scope="session")
def bundled_model():
    return SplittingModel(DEFAULT_MODEL, "auto")


@pytest.fixture(autouse=True)
def loaded_once(bundled_model, monkeypatch):
    """Every batch and watcher makes a splitter, and loading its model would be most of a test."""

    def load(model, device):
        is_usual = (model, device) == (DEFAULT_MODEL, "auto")
        return bundled_model if is_usual else SplittingModel(model, device)

    monkeypatch.setattr(splitter, "SplittingModel", load)
