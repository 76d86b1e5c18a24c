"""A car as opendbc knows it: its interface, and which DBC describes which bus."""

from dataclasses import dataclass
from typing import Any

from opendbc.car import gen_empty_fingerprint
from opendbc.car.car_helpers import interfaces
from opendbc.car.values import PLATFORMS

from baton_assets.recordings.can.dbc import Message, messages
from baton_assets.recordings.can.grouping import Traffic

_BUS_NUMBER = 64
"""An echo's bus is the real one plus a multiple of this."""
_MATCHES_TO_CLAIM_A_BUS = 3


@dataclass(frozen=True)
class Car:
    name: str
    params: Any
    dbcs: dict[int, tuple[str, ...]]
    """By bus."""

    def interface(self) -> Any:
        return interfaces[self.name](self.params)

    def state(self) -> Any:
        """The part of the interface that turns signals into a `carState`."""
        return interfaces[self.name].CarState(self.params)

    def message(self, bus: int, address: int) -> Message | None:
        found = (messages(dbc).get(address) for dbc in self.dbcs.get(bus % _BUS_NUMBER, ()))
        return next(filter(None, found), None)


def car_of(name: str | None, traffic: Traffic) -> Car | None:
    """None if opendbc has no DBC for it. As on the road, the traffic tells which variant and harness it is."""
    if name is None or name not in PLATFORMS or not PLATFORMS[name].config.dbc_dict:
        return None
    fingerprint = gen_empty_fingerprint()
    for (bus, address), size in sorted(traffic.items()):
        if bus in fingerprint:
            fingerprint[bus][address] = size
    interface = interfaces[name]
    params = interface.get_params(name, fingerprint, [], alpha_long=False, is_release=False, docs=False)
    parsers = [*interface(params).can_parsers.values(), getattr(interface.RadarInterface(params), "rcp", None)]
    dbcs: dict[int, dict[str, None]] = {}
    for parser in filter(None, parsers):
        dbcs.setdefault(parser.bus % _BUS_NUMBER, {})[parser.dbc_name] = None
    placed = {dbc for names in dbcs.values() for dbc in names}
    for dbc in PLATFORMS[name].config.dbc_dict.values():
        if dbc not in placed and (carrier := _bus_that_carries(dbc, fingerprint, dbcs)) is not None:
            dbcs.setdefault(carrier, {})[dbc] = None
    return Car(name, params, {bus: tuple(names) for bus, names in dbcs.items()})


def _bus_that_carries(dbc: str, fingerprint: dict[int, dict[int, int]], dbcs: dict[int, dict[str, None]]) -> int | None:
    """For a DBC that the interface doesn't use: the bus where it explains most messages that no other DBC does."""

    def matches(bus: int) -> int:
        explained = {address for other in dbcs.get(bus, ()) for address in messages(other)}
        sizes = fingerprint[bus]
        return sum(sizes.get(at) == message.size for at, message in messages(dbc).items() if at not in explained)

    bus = max(fingerprint, key=matches)
    return bus if matches(bus) >= min(_MATCHES_TO_CLAIM_A_BUS, max(len(messages(dbc)), 1)) else None
