"""The world model's description of a window, and nothing else, read by trees."""

from baton_models.training.modalities import VIDEO
from baton_models.training.registry import ALL_TASKS
from baton_models.trees.tabular import Blocks

MODEL = Blocks(lambda _: ("latent_wm",)).model(ALL_TASKS, {"features": VIDEO})
