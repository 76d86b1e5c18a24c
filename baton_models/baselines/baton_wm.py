"""BATON-WM: trees on window statistics, with the world model's features for handovers and pose for takeovers."""

from baton_models.spec import RunSpec
from baton_models.tables import TRANSITION_TASKS
from baton_models.training.modalities import VIDEO, listed
from baton_models.training.registry import Model
from baton_models.trees import fitting
from baton_models.trees.tabular import Blocks


def blocks(spec: RunSpec) -> tuple[str, ...]:
    return listed(spec, "blocks") or ("statistics", "latent_wm" if spec.task == "handover" else "pose")


_BLOCKS = Blocks(blocks)
OPTIONS = {"blocks": "", "features": f"{VIDEO},pose", **fitting.OPTIONS}
MODEL = Model(_BLOCKS.fit, _BLOCKS.predict, TRANSITION_TASKS, needs=_BLOCKS.needs, options=OPTIONS)
