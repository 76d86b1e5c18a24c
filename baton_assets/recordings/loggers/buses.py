"""Which of a logger's channels is which of the car's buses. opendbc numbers them as comma's harness does."""

from itertools import count

from baton_assets.recordings.can.car import Car, car_of
from baton_assets.recordings.can.feeds import channel_feeds, listening, quiet
from baton_assets.recordings.can.grouping import Traffic

_HARNESS_BUSES = (0, 1, 2)
CAMERA_BUS = 2
_FIRST_ECHO = 128


def buses_of(model: str | None, traffic: Traffic) -> dict[int, int]:
    """The bus of each channel. Empty where they are numbered right already, or nothing tells."""
    if (car := car_of(model, {})) is None:
        return {}
    channels: dict[int, dict[int, int]] = {}
    for (channel, address), size in sorted(traffic.items()):
        if channel < _FIRST_ECHO:
            channels.setdefault(channel, {})[address] = size
    likeliest = sorted(channels, key=lambda one: -max(_known(car, bus, channels[one]) for bus in car.dbcs))[:4]
    heard = {(one, bus): _heard(car.name, bus, channels[one]) for one in likeliest for bus in _HARNESS_BUSES}
    most = max(heard.values(), default=0)
    # A camera's bus can carry a copy of nearly all of the main one, which is no reason to swap the two.
    if not most or any(one == bus and messages >= 0.8 * most for (one, bus), messages in heard.items()):
        return {}
    buses = dict([max(heard, key=heard.__getitem__)])
    for channel, sizes in channels.items():
        if channel not in buses:
            free = (bus for bus in count() if bus not in buses.values())
            fits = (
                bus
                for bus in car.dbcs
                if bus not in buses.values() and _known(car, bus, sizes) > max(len(sizes) / 2, 2)
            )
            buses[channel] = next(fits, next(bus for bus in free if bus > max(_HARNESS_BUSES)))
    return buses


def camera_messages(model: str | None, traffic: Traffic) -> list[int]:
    """The addresses on bus 0 that the car's interface needs, and looks for on the camera's bus.

    comma's harness cuts one wire into those two buses. A logger that only listens hears both as one.
    """
    if (car := car_of(model, traffic)) is None:
        return []
    with quiet():
        parsers = listening(car).can_parsers
    feeds = {(parsers[key].bus, at) for own in channel_feeds(car).values() for key, at in own}
    unheard = (at for bus, at in feeds - traffic.keys() if bus == CAMERA_BUS)
    return sorted(at for at in unheard if (0, at) in traffic.keys() - feeds)


def _known(car: Car, bus: int, sizes: dict[int, int]) -> int:
    """How many of these messages the DBCs of that bus describe, with the same size."""
    return sum((message := car.message(bus, at)) is not None and message.size == size for at, size in sizes.items())


def _heard(model: str, bus: int, sizes: dict[int, int]) -> int:
    """How many of these messages the car's interface would read, were they on that bus."""
    car = car_of(model, {(bus, address): size for address, size in sizes.items()})
    assert car
    with quiet():
        parsers = [parser for parser in listening(car).can_parsers.values() if parser.bus == bus]
    return len(
        {at for parser in parsers for at, state in parser.message_states.items() if sizes.get(at, 0) >= state.size}
    )
