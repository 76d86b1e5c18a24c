"""A vision-language model from Hugging Face or a folder, run on this machine."""

import io
from functools import cache
from pathlib import Path
from typing import Any

from baton_assets.video.weights import hub_file
from baton_assets.zero_shot.answers import Answer, Message, Model
from baton_models.support.errors import BatonError, UsageError
from baton_models.support.extras import needs_extra

MAX_NEW_TOKENS = 24


def local_model(name: str) -> Model:
    """The weights are loaded by the first question, so a run that has all its answers loads none."""
    if (folder := Path(name).expanduser()).is_dir():
        name, shown = str(folder), folder.resolve().name
        identity = str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.iterdir())])
        revision = None
    elif folder.is_absolute() or name.startswith("."):
        raise UsageError(f"{name} is not a folder")
    else:
        # The hub's cache names a model's folder after its commit.
        shown, revision = name, hub_file(name, "config.json").parent.name
        identity = f"{name} {revision}"
    loaded = cache(lambda: _load(name, revision))
    return Model(shown, f"{identity} {MAX_NEW_TOKENS}", lambda message: _generate(*loaded(), message))


def _load(name: str, revision: str | None) -> tuple[Any, Any]:
    with needs_extra("media"):
        import torch
        from transformers import AutoModelForImageTextToText, AutoProcessor

    device, dtype = ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", torch.float32)
    source = {"revision": revision, "trust_remote_code": False}
    try:
        # Without torchvision, transformers takes the processor's Pillow form.
        processor = AutoProcessor.from_pretrained(name, **source)
        model = AutoModelForImageTextToText.from_pretrained(name, dtype=dtype, use_safetensors=True, **source)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise BatonError(f"{name} can't be loaded as a vision-language model: {cause}") from None
    if hasattr(processor.image_processor, "do_image_splitting"):
        # It would enlarge each small frame and cut it into a dozen tiles, which hold nothing new.
        processor.image_processor.do_image_splitting = False
    return processor, model.to(device).eval()


def _generate(processor: Any, model: Any, message: Message) -> Answer:
    from PIL import Image

    content = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image", "image": Image.open(io.BytesIO(part))}
        for part in message
    ]
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    ).to(model.device, model.dtype)
    tokens = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)[0, inputs["input_ids"].shape[1] :]
    return Answer(text=processor.decode(tokens, skip_special_tokens=True))
