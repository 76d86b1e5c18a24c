import pytest

from baton_models.support.errors import UsageError
from baton_models.support.machine import share


def test_the_number_of_workers_is_read_or_refused_by_name(monkeypatch):
    monkeypatch.setenv("BATON_WORKERS", " 3 ")
    assert share().cores == 3
    for text in ("-1", "all", "2.5"):
        monkeypatch.setenv("BATON_WORKERS", text)
        with pytest.raises(UsageError, match="BATON_WORKERS"):
            share()
