"""Model weights, fetched on first use into the user's cache. None lie in a home."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from baton_models.support.errors import BatonError
from baton_models.support.extras import needs_extra
from baton_models.support.files import atomic, sha256

with needs_extra("media"):
    import huggingface_hub
    import platformdirs

BLAZEPOSE_WHEEL = "mediapipe==0.10.21"
BLAZEPOSE_MEMBER = "mediapipe/modules/pose_landmark/pose_landmark_full.tflite"
BLAZEPOSE_SHA256 = "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"


def hub_file(model: str, name: str) -> Path:
    """A file of a model on Hugging Face, or in a local folder. A copy in the cache is used without asking the hub."""
    if Path(model).is_dir():
        if not (Path(model) / name).is_file():
            raise BatonError(f"{model} has no {name}")
        return Path(model) / name
    try:
        cached = huggingface_hub.try_to_load_from_cache(model, name)
        if isinstance(cached, str):
            return Path(cached)
        return Path(huggingface_hub.hf_hub_download(model, name))
    except Exception as error:  # the hub's client raises its own, httpx's and the system's errors
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise BatonError(f"{name} of the model {model} can't be fetched: {cause}") from None


def blazepose_file() -> Path:
    """BlazePose's landmark model. Its makers ship it in their wheel, which is downloaded and never installed."""
    file = platformdirs.user_cache_path("baton") / Path(BLAZEPOSE_MEMBER).name
    if file.is_file() and sha256(file) == BLAZEPOSE_SHA256:
        return file
    with tempfile.TemporaryDirectory() as folder:
        # One platform's wheel serves all, and pip knows the user's index, proxy and certificates.
        wheel = ["--only-binary=:all:", "--platform=manylinux_2_28_x86_64", "--python-version=3.11", BLAZEPOSE_WHEEL]
        command = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-deps", "-d", folder]
        result = subprocess.run([*command, *wheel], capture_output=True, text=True)
        if result.returncode:
            cause = result.stderr.strip().rpartition("\n")[2]
            raise BatonError(
                f"the pose model can't be fetched ({cause}); copy {BLAZEPOSE_MEMBER} of {BLAZEPOSE_WHEEL} to {file}"
            )
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as archive:
            model = archive.read(BLAZEPOSE_MEMBER)
    if hashlib.sha256(model).hexdigest() != BLAZEPOSE_SHA256:
        raise BatonError(f"the pose model in {BLAZEPOSE_WHEEL} does not have the expected SHA-256, and was not used")
    with atomic(file) as scratch:
        scratch.write_bytes(model)
    return file
