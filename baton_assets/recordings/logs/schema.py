"""The log schema. Its car types come from opendbc's `car.capnp`."""

from importlib.util import find_spec
from pathlib import Path

import capnp


def _car_folder() -> str:
    """Found without importing opendbc, which listing a folder shouldn't wait for."""
    package = find_spec("opendbc")
    assert package is not None and package.origin is not None
    return str(Path(package.origin).parent / "car")


# A parser of its own: pycapnp's shared one aborts the process when opendbc loads `car.capnp` by another path.
_PARSER = capnp.SchemaParser()
log = _PARSER.load(str(Path(__file__).with_name("log.capnp")), imports=[_car_folder()])
Event = log.Event
