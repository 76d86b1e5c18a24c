"""LCAT that also learns from trees which read `leak_safe`. It gets their scores, and never those channels."""

from dataclasses import replace
from functools import partial

from baton_models.baselines import lcat
from baton_models.trees.teachers import teach

MODEL = replace(lcat.NETWORK, teacher=partial(teach, privileged=True)).model(lcat.TASKS, inputs="anticipation_safe")
