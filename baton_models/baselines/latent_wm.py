"""The world model's description of a window, and nothing else, read by trees."""

from baton_models.training.modalities import VIDEO
from baton_models.training.registry import Model
from baton_models.trees import fitting
from baton_models.trees.tabular import Blocks

_BLOCKS = Blocks(lambda _: ("latent_wm",))
MODEL = Model(_BLOCKS.fit, _BLOCKS.predict, needs=_BLOCKS.needs, options={"features": VIDEO, **fitting.OPTIONS})
