import sys

import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A reader's empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    monkeypatch.setattr("rfc.engine.workers.joining.START_SECONDS", float("inf"))  # however slow the machine, no Ray
    yield tmp_path
    sys.modules.pop("mine", None)
