"""How a version and a run are named wherever their figures are shown."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from baton_models.spec import RunSpec
    from baton_models.store.folder import VersionInfo


def version_stamp(info: "VersionInfo") -> str:
    return f"{info.name}, revision {info.revision}" + (", simulated" if info.simulated else "")


def run_name(spec: "RunSpec", older_code: bool = False) -> str:
    sampling = "fitted on continuous" if spec.sampling != "sampled" else ""
    marks = ("quick" if spec.quick else "", sampling, spec.variant, "older code" if older_code else "")
    return f"{spec.model} ({', '.join(filter(None, marks))})" if any(marks) else spec.model
