"""The architectures, untrained."""

import pkgutil
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from baton_models.schema.channels import CHANNELS
from baton_models.schema.tasks import INPUT_SETS

torch = pytest.importorskip("torch")

from baton_models.baselines import gru, lcat, tcn
from baton_models.neural import classifier, layers, world
from baton_models.neural.fusion import dropped
from baton_models.neural.groups import GROUPS
from baton_models.neural.hardware import count_parameters, device

pytestmark = pytest.mark.slow

NETWORKS = ("gru", "tcn", "transformer", "rg_hbt_q", "di_rg_hbt_q", "lcat")


def network(name, size, video=6):
    channels = INPUT_SETS[{"di_rg_hbt_q": "no_dms", "lcat": "anticipation_safe"}.get(name, "leak_safe")]
    steps = 10 if name in ("lcat", "latent_wm") else 250
    shapes = {"signals": (steps, len(channels)), "video_road": (10, video), "video_cabin": (10, video)}
    shapes |= {"pose": (10, 96)} if name == "lcat" else {}
    shapes |= {"statistics": (1, 7 * len(channels))} if name in ("lcat", "di_rg_hbt_q") else {}
    build = world.WorldModel
    if name != "latent_wm":
        build = pkgutil.resolve_name(f"baton_models.baselines.{name}:NETWORK").network
    torch.manual_seed(0)
    batch = {stream: torch.randn(4, *shape) for stream, shape in shapes.items()}
    return build(layers.Layout(shapes, list(channels), 1, size)).eval(), batch


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("rg_hbt_q", 7.4, 7.4), ("di_rg_hbt_q", 6.5, 6.7), ("latent_wm", 9.9, 9.9), ("lcat", 13.4, 16.4)],
)
def test_the_full_size_is_within_15_percent_of_the_papers(name, low, high):
    millions = count_parameters(network(name, layers.FULL, video=1024)[0]) / 1e6
    assert 0.85 * high <= millions <= 1.15 * low


def test_the_groups_are_the_papers_and_hold_each_channel_once():
    assert [len(members) for members in GROUPS.values()] == [3, 8, 12, 8, 14, 6, 4]
    assert sorted(name for members in GROUPS.values() for name in members) == sorted(CHANNELS)


@pytest.mark.parametrize("name", NETWORKS)
def test_missing_is_masked_and_is_not_zero(name):
    net, batch = network(name, layers.SMALL)
    for stream in batch:
        absent = batch | {stream: torch.full_like(batch[stream], torch.nan)}
        assert not torch.allclose(net(absent), net(batch | {stream: torch.zeros_like(batch[stream])}))
    for values in batch.values():
        values[0] = torch.nan
        values[1, :3] = torch.nan
        values[2, :, 0] = torch.nan
    logits = net.train()(batch)
    logits.sum().backward()
    assert logits.isfinite().all()
    assert all(one.grad.isfinite().all() for one in net.parameters() if one.grad is not None)


@pytest.mark.parametrize("name", NETWORKS)
def test_an_absent_stream_has_no_say_through_its_weights(name):
    net, batch = network(name, layers.SMALL)
    absent = batch | {"video_cabin": torch.full_like(batch["video_cabin"], torch.nan)}
    before = net(absent), net(batch)
    for key, parameter in net.named_parameters():
        if "video_cabin" in key:
            parameter.data += torch.randn_like(parameter)
    assert torch.allclose(net(absent), before[0], atol=1e-6)
    assert not torch.allclose(net(batch), before[1], atol=1e-4)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_score_does_not_depend_on_the_rest_of_its_batch(name):
    net, batch = network(name, layers.SMALL)
    assert torch.allclose(net({stream: values[:1] for stream, values in batch.items()}), net(batch)[:1], atol=1e-5)


def steps_of_tcn(values):
    return tcn.Branch("signals", 6, layers.FULL).eval().steps(values).values


def steps_of_lcat(values):
    return lcat.Encoder("pose", 6, layers.FULL).eval()(values).values


def steps_of_world(stream, values):
    net, batch = network("latent_wm", layers.SMALL)
    batch[stream][..., :6] = values
    return torch.cat(net(batch)["video_road"], dim=-1)


@pytest.mark.parametrize(
    "steps", [steps_of_tcn, steps_of_lcat, *(partial(steps_of_world, name) for name in ("signals", "video_road"))]
)
def test_a_causal_model_ignores_a_changed_future(steps):
    values = torch.randn(4, 10, 6, generator=torch.Generator().manual_seed(1))
    values[0, :2] = torch.nan
    changed = values.clone()
    changed[:, 6:] += 1
    outputs = []
    for one in (values, changed):
        torch.manual_seed(0)
        outputs.append(steps(one))
    assert torch.equal(outputs[0][:, :6], outputs[1][:, :6])
    assert not torch.allclose(outputs[0][:, 6], outputs[1][:, 6])


def test_rotary_attention_depends_on_distance_alone():
    torch.manual_seed(0)
    block, tokens = layers.Block(layers.SMALL), layers.Tokens(torch.randn(1, 5, 32), torch.ones(1, 5, dtype=torch.bool))
    near, moved, spread = (
        block(tokens, turns=layers.rotary(places, layers.SMALL)).values
        for places in (torch.arange(5), torch.arange(5) + 7, torch.arange(5) * 3)
    )
    assert torch.allclose(near, moved, atol=1e-5)
    assert not torch.allclose(near, spread, atol=1e-3)


def test_streams_are_dropped_in_training_alone():
    torch.manual_seed(0)
    tokens = layers.Tokens(torch.zeros(10_000, 2, 1), torch.ones(10_000, 2, dtype=torch.bool))
    kept = [dropped(*how).present.float().mean() for how in (("signals", tokens, True), ("video_road", tokens, True))]
    assert kept == pytest.approx([0.9, 0.8], abs=0.02)
    assert dropped("signals", tokens, False).present.all()


@pytest.mark.parametrize("name", ["rg_hbt_q", "di_rg_hbt_q"])
def test_a_channel_that_a_recipe_adds_is_read(name):
    layout = layers.Layout({"signals": (25, 2), "statistics": (1, 14)}, ["gasPressed", "headway"], 1, layers.SMALL)
    net = pkgutil.resolve_name(f"baton_models.baselines.{name}:NETWORK").network(layout).eval()
    batch = {stream: torch.zeros(1, *shape) for stream, shape in layout.shapes.items()}
    assert not torch.allclose(net(batch), net(batch | {"signals": batch["signals"] + torch.tensor([0, 1])}))


def test_the_gru_is_torchs_two_layers_and_loads_their_weights():
    branch, both = gru.Branch("signals", 3, layers.FULL).eval(), torch.nn.GRU(256, 256, 2, batch_first=True)
    stored = {f"gru.{key}": value for key, value in both.state_dict().items()}
    branch.load_state_dict(stored | branch.embed.state_dict(prefix="embed."))
    values = torch.randn(2, 5, 3)
    torch.testing.assert_close(branch(values), both(branch.embed(values).values)[1][-1])


def test_the_tcns_convolution_is_torchs():
    convolution, values = tcn.Convolution(3, 4, 3, dilation=2), torch.randn(2, 9, 3)
    torch.testing.assert_close(convolution(values), torch.nn.Conv1d.forward(convolution, values.mT).mT)


@pytest.mark.parametrize("name", [*NETWORKS, "latent_wm"])
def test_a_training_step_reads_no_value_in_python(name):
    """A CUDA graph can't record one that does. Tensors on the meta device have no values, and mix with no others."""
    net, batch = network(name, layers.SMALL)
    net, batch = net.to("meta").train(), {stream: values.to("meta") for stream, values in batch.items()}
    (world.loss(net, batch) if name == "latent_wm" else net(batch).sum()).backward()
    assert any(one.grad is not None for one in net.parameters())


class Labelled(SimpleNamespace):
    def __len__(self):
        return len(self.labels)


@pytest.mark.parametrize(
    ("form", "labels"), [("action", [0, 2, 2]), ("binary", [0.0, 1.0, 0.0]), ("multilabel", np.eye(3, dtype="f4"))]
)
def test_a_loss_never_waits_for_the_gpu(form, labels):
    """On the meta device torch takes other paths, so this looks at the operations that a CPU really runs."""
    weight, label = torch.tensor([1.0, 2.0, 5.0], device=device()), torch.tensor(labels, device=device())
    loss = classifier.loss_for(Labelled(form=form, labels=np.array(labels), class_weights=weight.tolist))
    logits = torch.randn(3, 1 if form == "binary" else 3, device=device(), requires_grad=True)
    with torch.autograd.profiler.profile() as profile:
        value = loss(lambda _: logits, {"label": label})
        value.backward()
    called = {event.name.removeprefix("aten::") for event in profile.function_events}
    assert "mul" in called and not called & {"masked_select", "nonzero", "item", "lift_fresh"}
    if form == "action":
        torch.testing.assert_close(value, torch.nn.functional.cross_entropy(logits, label, weight, label_smoothing=0.1))


def test_compiled_layers_view_no_bool_as_a_byte():
    """Triton refuses that, and the TCN would run uncompiled."""
    values, called = torch.tensor([[[1, torch.nan], [torch.nan, torch.nan]]]), []

    def backend(graph, _):
        called.extend(node.target for node in graph.graph.nodes)
        return graph

    compiled = torch.compile(layers.present, backend=backend, fullgraph=True)
    assert compiled(values).tolist() == layers.present(values).tolist() == [[True, False]]
    assert "isnan" in called and "view" not in called
