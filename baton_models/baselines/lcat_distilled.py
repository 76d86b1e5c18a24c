"""LCAT that also learns from trees, which read the same channels as it does."""

from dataclasses import replace

from baton_models.baselines import lcat
from baton_models.trees.teachers import teach

MODEL = replace(lcat.NETWORK, teacher=teach).model(lcat.TASKS, inputs="anticipation_safe")
