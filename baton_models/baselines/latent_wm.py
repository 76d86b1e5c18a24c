"""The world model's description of a window, and nothing else, read by trees."""

from baton_models import trees
from baton_models.modalities import VIDEO
from baton_models.registry import Model
from baton_models.tabular import Blocks

_BLOCKS = Blocks(lambda _: ("latent_wm",))
MODEL = Model(_BLOCKS.fit, _BLOCKS.predict, needs=_BLOCKS.needs, options={"features": VIDEO, **trees.OPTIONS})
