"""Listing a dataset of recordings, against a stand-in for Hugging Face."""

import huggingface_hub
import pytest

from baton_assets.recordings.hub import list_dataset
from baton_models.support.errors import UsageError
from tests.hub import serve_hub
from tests.recordings.logs import write


def test_a_mistyped_address_is_a_wrong_call_and_no_reason_to_try_again(tmp_path, monkeypatch):
    write(tmp_path / "drive" / "rlog", b"abc")
    with serve_hub({"lab/drives": tmp_path}) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        assert list_dataset("hf://datasets/lab/drives@main").sizes == {"drive/rlog": 3}
        with pytest.raises(UsageError, match="has no such revision"):
            list_dataset("hf://datasets/lab/drives@mian")
        with pytest.raises(UsageError, match="lab/my--drives is no name"):
            list_dataset("hf://datasets/lab/my--drives")
