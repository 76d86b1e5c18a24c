import gc
import os
import weakref
from contextlib import nullcontext
from functools import partial
from unittest.mock import Mock

import av
import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from PIL import Image
from safetensors.torch import load_file

from baton_assets.features import vit, vit_on_gpu
from baton_assets.features.encoders import LIGHT_SIZE, load_encoder
from baton_assets.features.extraction import extract
from baton_assets.features.settings import ENCODERS, LIGHT, encoder_name
from baton_assets.video.gpu import _on_gpu, decoder_for
from baton_assets.video.sampling import Segment
from baton_models.support.errors import BatonError, UsageError
from tests.video.videos import moving_texture, read_frames, write_video


def normalised(pictures):
    pixels = (np.array(pictures) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return torch.from_numpy(pixels).float().permute(0, 3, 1, 2)


def stock_clip(model, video, end_s):
    """The stock model, after the stock processor's steps in Pillow, since the processor itself needs torchvision."""
    with av.open(video) as container:
        times = np.array([frame.time for frame in container.decode(video=0)])
    frames, side = read_frames(video), model.config.crop_size
    height = int(side * 256 / 224)
    width = int(height * frames[0].shape[1] / frames[0].shape[0])
    left, top = (width - side) // 2, (height - side) // 2
    chosen = [
        Image.fromarray(frames[sum(times - times[0] <= end_s - back / 8 + 1e-6) - 1]) for back in range(15, -1, -1)
    ]
    pictures = [
        frame.resize((width, height), Image.BILINEAR).crop((left, top, left + side, top + side)) for frame in chosen
    ]
    with torch.no_grad():
        return model(normalised(pictures)[None], skip_predictor=True).last_hidden_state.mean(dim=1)[0].numpy()


def cosine(a, b):
    return np.dot(a.astype(float), b) / np.linalg.norm(a.astype(float)) / np.linalg.norm(b)


def small_vjepa2(folder, head_width):
    torch.manual_seed(0)
    config = transformers.VJEPA2Config(
        hidden_size=2 * head_width,
        num_attention_heads=2,
        num_hidden_layers=2,
        crop_size=64,
        pred_num_hidden_layers=1,
        initializer_range=0.15,
    )
    stock = transformers.VJEPA2Model(config).eval()
    stock.save_pretrained(folder)
    return stock


@pytest.mark.parametrize("head_width", [64, 48])
def test_a_small_vjepa2_equals_the_stock_model(tmp_path, head_width):
    stock = small_vjepa2(tmp_path / "My Model", head_width)
    video = write_video(tmp_path / "a.ts", moving_texture(51, (160, 100)))
    time_s, values = extract([Segment(partial(video.open, "rb"))], load_encoder(str(tmp_path / "My Model")), tmp_path)
    assert time_s.tolist() == [2, 2.5] and values.dtype == np.float16
    assert encoder_name(str(tmp_path / "My Model")) == "my-model"
    for end_s, row in zip(time_s, values, strict=True):
        np.testing.assert_allclose(row, stock_clip(stock, video, end_s), atol=3e-3)


def test_the_light_encoder_equals_the_stock_model():
    picture = next(moving_texture(1, LIGHT_SIZE))
    with torch.no_grad():
        stock = transformers.Dinov2Model.from_pretrained(ENCODERS[LIGHT])(normalised([picture]))
    (own,), (exact,) = load_encoder(LIGHT).encode([[picture]]), stock.last_hidden_state.mean(dim=1).numpy()
    np.testing.assert_allclose(own, exact, atol=0.02)
    assert cosine(own, exact) > 0.99999


@pytest.mark.parametrize(("camera", "count"), [("road", 16), ("cabin", 8)])
def test_the_papers_view_is_the_whole_frame_squashed_and_then_cropped(tmp_path, monkeypatch, camera, count):
    stock = small_vjepa2(tmp_path / "model", 64)
    for name in ("vjepa2-vitl", "vjepa2-vitl-paper"):
        monkeypatch.setitem(ENCODERS, name, str(tmp_path / "model"))
    video = write_video(tmp_path / "a.mp4", moving_texture(51, (160, 100)))
    segments = [Segment(partial(video.open, "rb"))]
    time_s, values = extract(segments, load_encoder("vjepa2-vitl-paper", camera), tmp_path)
    with av.open(video) as container:
        squashed = [frame.to_image(width=64, height=64, interpolation="BICUBIC") for frame in container.decode(video=0)]
    assert time_s.tolist() == [2, 2.5]
    for end_s, row in zip(time_s, values, strict=True):
        chosen = [squashed[round(20 * at_s)] for at_s in np.linspace(end_s - 2, end_s, count)]
        pictures = [frame.resize((73, 73), Image.BILINEAR).crop((4, 4, 68, 68)) for frame in chosen]
        with torch.no_grad():
            expected = stock(normalised(pictures)[None], skip_predictor=True).last_hidden_state.mean(dim=1)[0]
        np.testing.assert_allclose(row, expected, atol=3e-3)
    assert np.abs(extract(segments, load_encoder("vjepa2-vitl", camera), tmp_path)[1] - values).max() > 0.03


def test_a_models_own_name_means_the_stock_view():
    assert encoder_name("facebook/vjepa2-vitl-fpc64-256") == "vjepa2-vitl"
    assert encoder_name("vjepa2-vitl-paper") == "vjepa2-vitl-paper"


@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a machine whose driver refuses")
def test_video_is_decoded_on_the_cpu_where_the_driver_refuses(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: asked.append(True))
    with write_video(tmp_path / "a.hevc", moving_texture(2, (964, 604))).open("rb") as file:
        assert decoder_for(file)() is None and asked
    assert not _on_gpu().allow_software_fallback


def own_vjepa2(folder, device, dtype):
    config = small_vjepa2(folder, 48).config.to_dict()
    tensors = load_file(folder / "model.safetensors")
    return vit.vjepa2(config, lambda key: tensors[key].to(device, copy=True), dtype, 2)


def test_no_tensor_is_left_on_the_cpu_or_in_another_type(tmp_path):
    """The meta device, like a GPU, refuses to be mixed with the CPU."""
    clips = torch.zeros((3, 2, 64, 64, 3), dtype=torch.uint8, device="meta")
    rows = vit.pooled(own_vjepa2(tmp_path, "meta", torch.bfloat16), clips)
    assert (rows.shape, rows.dtype, rows.device.type) == ((3, 96), torch.float32, "meta")


def test_a_gpus_graphs_keep_the_weights_that_they_read(tmp_path, monkeypatch):
    for name in ("CUDAGraph", "Stream", "synchronize"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("graph", "stream"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    model = own_vjepa2(tmp_path, "cpu", torch.float32)
    encoder, weight = vit_on_gpu.Encoder(model, 2, (64, 64)), weakref.ref(model.blocks[0].qkv[0])
    del model
    gc.collect()
    assert weight() is not None
    assert encoder([[np.zeros((64, 64, 3), np.uint8)] * 2] * 5).shape == (5, 96)


def test_what_is_no_encoder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="choose from"):
        load_encoder("dino")
    with pytest.raises(BatonError, match=r"has no config\.json"):
        load_encoder(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UsageError, match="neither"):
        load_encoder(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "vjepa2"}')
    (tmp_path / "model.safetensors").write_text("cut short")
    with pytest.raises(BatonError, match="no readable checkpoint"):
        load_encoder(str(tmp_path))


@pytest.mark.skipif(not os.environ.get("BATON_LARGE_TESTS"), reason="ViT-L is 1.3 GB; set BATON_LARGE_TESTS=1")
def test_real_clips_through_vit_l_match_the_stock_pipeline(tmp_path, real_data):
    video = next(real_data.glob("routes/*/*/qcamera.ts"))
    (tmp_path / "start.ts").write_bytes(video.read_bytes()[: 188 * 680])
    time_s, values = extract(
        [Segment(partial((tmp_path / "start.ts").open, "rb"))], load_encoder("vjepa2-vitl"), tmp_path
    )
    stock = transformers.VJEPA2Model.from_pretrained(ENCODERS["vjepa2-vitl"])
    cosines = [cosine(values[row], stock_clip(stock, video, time_s[row])) for row in range(3)]
    print("cosines", cosines, "neighbouring clips", cosine(values[0], values[1].astype(float)))
    assert min(cosines) > 0.9999
