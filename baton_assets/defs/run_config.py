"""A run is its request: each field of a request, a dataclass, is a field of the run's config.

Numbers, flags and fixed choices are always stored. Text is stored only in the fields that a step calls public, and
only while it names no path and nobody. What is left out is listed under `withheld`, so that a second execution of
the run refuses, rather than doing something else.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import dagster as dg
import pydantic

from baton_assets.defs.scrubbing import Scrubber
from baton_models.support.errors import UsageError

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
"""The UI shows every event, and on the terminal they would bury results and receipts."""

_SCALARS = {"boolean": bool, "integer": int, "number": float}
_WITHHELD = "Leave it empty. A command lists here what it kept out of Dagster, such as a path or a name."


@dataclass(frozen=True)
class RequestForm:
    request_type: type
    public: tuple[str, ...]
    defaults: Mapping[str, object]

    @cached_property
    def _adapter(self) -> pydantic.TypeAdapter[Any]:
        described = pydantic.with_config(pydantic.ConfigDict(use_attribute_docstrings=True))
        is_model = issubclass(self.request_type, pydantic.BaseModel)
        return pydantic.TypeAdapter(self.request_type if is_model else described(self.request_type))

    @cached_property
    def _schema(self) -> dict[str, Any]:
        return self._adapter.json_schema()

    @cached_property
    def config_type(self) -> type[dg.Config]:
        fields: dict[str, Any] = {"withheld": (list[str], pydantic.Field([], description=_WITHHELD))}
        for name, schema in self._schema["properties"].items():
            if annotation := _annotation(schema, name in self.public):
                # A required field may be withheld, so the request itself says when it is missing.
                default = self.defaults.get(name, schema.get("default"))
                about = pydantic.Field(default, description=schema.get("description"))
                fields[name] = (annotation | None if default is None else annotation, about)
        return pydantic.create_model(f"{self.request_type.__name__}Config", __base__=dg.Config, **fields)

    def config(self, request: object, scrubber: Scrubber) -> tuple[dict[str, Any], list[str]]:
        """What Dagster stores of the request, and the texts that it must never hear."""
        values = self._adapter.dump_python(request, mode="json", fallback=str, warnings=False)
        config, withheld = {}, []
        for name, value in values.items():
            if name in self.config_type.model_fields and not any(map(scrubber.is_private, texts_in(value))):
                config[name] = value
            elif value != self._schema["properties"].get(name, {}).get("default", ...):
                withheld.append(name)
        secrets = [text for name in withheld if name not in self.public for text in texts_in(values[name])]
        stored = {name: value for name, value in config.items() if value is not None}
        return stored | ({"withheld": withheld} if withheld else {}), secrets

    def request(self, config: dg.Config) -> Any:
        values = config.model_dump(exclude_none=True)
        if withheld := values.pop("withheld"):
            raise UsageError(
                f"a command started this run, and kept its {', '.join(withheld)} out of Dagster: run that command again"
            )
        if private := [name for name in self._schema.get("required", ()) if name not in self.config_type.model_fields]:
            raise UsageError(f"only a command can start this job, since its {private[0]} must stay out of Dagster")
        try:
            return self._adapter.validate_python(values)
        except pydantic.ValidationError as error:
            raise UsageError("; ".join(map(_fault, error.errors()))) from None


def _annotation(schema: Mapping[str, Any], public: bool) -> Any:
    """The config's type for a field's JSON schema. None if the field is never stored."""
    if choices := [one for one in schema.get("anyOf", ()) if one.get("type") != "null"]:
        inner = _annotation(choices[0], public)
        return inner and inner | None
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if schema.get("type") == "array":
        inner = _annotation(schema.get("items", {}), public)
        return inner and list[inner]  # type: ignore[valid-type]
    if schema.get("type") in _SCALARS:
        return _SCALARS[schema["type"]]
    return (str if schema.get("type") == "string" else dict) if public else None


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from texts_in(one)


def _fault(error: Any) -> str:
    message = error["msg"].removeprefix("Value error, ")
    return f"{error['loc'][0]}: {message}" if error["loc"] else message
