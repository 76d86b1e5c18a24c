"""BATON-WM: trees on window statistics, with the world model's features for handovers and pose for takeovers."""

from baton_models.spec import RunSpec
from baton_models.tables import TRANSITION_TASKS
from baton_models.training.modalities import VIDEO, listed
from baton_models.trees.tabular import Blocks


def blocks(spec: RunSpec) -> tuple[str, ...]:
    return listed(spec, "blocks") or ("statistics", "latent_wm" if spec.task == "handover" else "pose")


MODEL = Blocks(blocks).model(TRANSITION_TASKS, {"blocks": "", "features": f"{VIDEO},pose"})
