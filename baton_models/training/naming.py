"""How a version, a run and its windows are named wherever their figures are shown."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from baton_models.metrics.presentation import SIMULATED, caution

if TYPE_CHECKING:
    from baton_models.spec import RunSpec
    from baton_models.store.folder import VersionInfo


def version_caption(info: "VersionInfo") -> str:
    marks = ("simulated" if info.simulated else "", "own recipe" if info.recipe.own_choices else "")
    return ", ".join(filter(None, (info.name, f"revision {info.revision}", *marks)))


def run_name(spec: "RunSpec", older_code: bool = False) -> str:
    sampling = "fitted on continuous" if spec.sampling != "sampled" else ""
    marks = ("quick" if spec.quick else "", sampling, spec.variant, "older code" if older_code else "")
    return f"{spec.model} ({', '.join(filter(None, marks))})" if any(marks) else spec.model


def windows_name(choice: Mapping[str, Any]) -> str:
    """Windows that are chosen as `Benchmark.windows` takes them, in words."""
    split = choice["scheme"] + (f" in {choice['folds']} folds" if choice.get("folds") else "")
    if choice["task"] == "action":
        return f"{'multi-label ' if choice['multilabel'] else ''}action, {split}"
    buffer = None if choice["buffer"] is None else f"buffer {choice['buffer']:g} s"
    words = (choice["task"], f"horizon {choice['horizon']:g} s", buffer, split, choice.get("sampling"))
    return ", ".join(filter(None, words))


def version_notes(info: "VersionInfo", choice: Mapping[str, Any] | None = None) -> list[str]:
    """What sets every score on this version, and on these windows, apart from the protocol's result on real drives."""
    # Folds are made anew, so they share no leak with the stored split.
    scheme = choice["scheme"] if choice and not choice.get("folds") else ""
    own = f"The version has its own recipe ({', '.join(info.recipe.own_choices)}): this is not the protocol's result."
    leak = info.leaking_schemes.get(scheme)
    leaking = f"Its {scheme} split leaks, so the scores may be too high: {leak}."
    notes = ((own, info.recipe.own_choices), (leaking, leak), (SIMULATED, info.simulated))
    return [note for note, holds in notes if holds]


def scope_notes(
    info: "VersionInfo", choice: Mapping[str, Any], values: Mapping[str, Any], test_windows: int
) -> list[str]:
    """What limits one table of scores, given its `values` by metric and the size of the whole test part."""
    subset = f"A subset: {values['windows']:,.0f} of {test_windows:,} test windows, so not the benchmark's result."
    few = caution(values["contributors"], values.get("events"), info.recipe.audit.min_events)
    return [*filter(None, (subset * (values["windows"] < test_windows), few)), *version_notes(info, choice)]
