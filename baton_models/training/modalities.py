"""The option `features`: which video, pose and road features a run reads besides its signals."""

import numpy as np
from threadpoolctl import threadpool_limits

from baton_models.loader.features import feature_name
from baton_models.spec import RunSpec
from baton_models.store.feature_tables import VIDEO_KINDS, kind
from baton_models.support.errors import UsageError
from baton_models.training.examples import Examples

VIDEO = ",".join(VIDEO_KINDS)
COMPONENTS = 32


def listed(spec: RunSpec, option: str) -> tuple[str, ...]:
    """An option that holds names, with commas between them."""
    value = spec.settings[option]
    if not isinstance(value, str):
        raise UsageError(f"the option {option} is a list of names with commas, not {value!r}")
    return tuple(dict.fromkeys(value.replace(",", " ").split()))


def wanted_features(spec: RunSpec) -> tuple[str, ...]:
    names = listed(spec, "features")
    if len(set(map(kind, names))) < len(names):
        raise UsageError(f"a run reads one variant of a feature, and {', '.join(names)} holds two")
    return names


def full_names(examples: Examples, names: tuple[str, ...]) -> dict[str, str]:
    """Each feature's full name by its kind. A model stores these, so that it never reads another encoder's."""
    return {kind(name): feature_name(examples.bench.folder, name) for name in names}


def principal_axes(rows: np.ndarray) -> np.ndarray:
    """float32 (width, at most COMPONENTS), the widest spread first. Rows that hold NaN don't count."""
    known = rows[~np.isnan(rows).any(axis=1)].astype(np.float32)
    centred = known - known.sum(axis=0) / max(len(known), 1)
    # One thread, so that the axes don't depend on the machine's cores.
    with threadpool_limits(1):
        return np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :COMPONENTS].copy()
