"""What may be published of a recording's free text: its car, software and kind of device.

Folders and metadata hold anything, people's names too. So no text is passed on as it came. A car's name is opendbc's,
or is built from a closed list of words for makes and models; of the software, only a version's number is kept.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache

import numpy as np

DEVICE_TYPES = ("neo", "chffrAndroid", "chffrIos", "tici", "pc", "tizi", "mici")
UNKNOWN_CAR = "what it calls its car is no name that Baton knows, so the car is unknown"
_PLAUSIBLE_UNIX_S = (1.42e9, 4.1e9)

_FORK_WORDS = re.compile(r"_(AP[1-4]|HW[1-4]|RAVEN|GEN1|NON_SCC|NO_ACC|ACC|CC|PEDAL|ASCM|CAMERA)(?=_|$)")
"""What forks add to a name for the hardware that they use in the same car."""
_YEAR = re.compile(r"_((?:19|20)\d\d)(?=_|$)")
_OTHER_MAKES = "ALFA BMW BYD FIAT LINCOLN MERCEDES MITSUBISHI OPEL PERODUA PEUGEOT POLESTAR PROTON RENAULT SUZUKI VOLVO"
_OTHER_MODELS = (
    "ATTO BAYON BLAZER CLARITY CROWN CT6 EDGE ESTIMA EV3 EV5 EV9 FUSION GIULIA GRANDEUR ID3 ID4 INTEGRA MONDEO N "
    "NAUTILUS PE PRO R1S R1T ROMEO S SENTRA SOLTERRA SOUL STELVIO SUBURBAN TACOMA TAHOE TELLURIDE TRAX TUNDRA UX V40 "
    "V60 VENZA XC40 XC90 XT5 XT6 9"
)
"""Words of cars that forks drive and opendbc doesn't list."""


@dataclass(frozen=True)
class _Catalogue:
    platforms: dict[str, str]
    """By each name that tells one platform, without its separators."""
    makes: set[str]
    words: set[str]


@lru_cache(maxsize=1024)  # Listing a corpus asks for each file's folders.
def known_car(name: str | None) -> str | None:
    """The car's one name, which is opendbc's if opendbc knows the car. None for any text that names no car."""
    if not name or len(name) > 100:
        return None
    catalogue, spelled = _catalogue(), _spelling(name)
    standard = _FORK_WORDS.sub("", spelled)
    undated = _YEAR.sub("", standard)
    for candidate in (spelled, standard, undated):
        if platform := catalogue.platforms.get(_key(candidate)):
            return platform
    make, *model = undated.split("_")
    return undated if make in catalogue.makes and 0 < len(model) <= 6 and catalogue.words.issuperset(model) else None


def software(version: str | None) -> str | None:
    """The number alone: forks append branch names, and their owners' names."""
    match = re.search(r"(?<![0-9A-Za-uw-z.])([01]|202\d)(\.\d{1,3}){1,3}(?!\d)(-release\b)?", version or "", re.ASCII)
    return match[0] if match else None


def version_numbers(version: str | None) -> tuple[int, ...]:
    """Empty if it isn't known. A fork that numbers its releases by year counts as new."""
    return tuple(map(int, re.findall(r"\d+", software(version) or "")))


def is_before_lat_active(version: tuple[int, ...]) -> bool:
    """`carControl.latActive` came with openpilot 0.8.14."""
    return () < version < (0, 8, 14)


def device_type(name: str | None) -> str | None:
    return name if name in DEVICE_TYPES else None


def started_at(time_s: np.ndarray, unix_s: np.ndarray) -> datetime | None:
    """The date at time 0, by the median fix, since a receiver's first ones can be stale."""
    starts = unix_s - time_s
    starts = starts[(starts > _PLAUSIBLE_UNIX_S[0]) & (starts < _PLAUSIBLE_UNIX_S[1])]
    return datetime.fromtimestamp(round(float(np.median(starts)), 3), UTC) if len(starts) else None


def _spelling(name: str) -> str:
    """`KiaNiro2023` and `Kia Niro (2023)` are both KIA_NIRO_2023."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z]|\d{4})", "_", name)
    return re.sub(r"[\W_]+", "_", parted.upper()).strip("_")


def _key(name: str) -> str:
    return _spelling(name).replace("_", "")


@cache
def _catalogue() -> _Catalogue:
    # Listing a folder shouldn't wait for opendbc, which imports every make.
    from opendbc.car.fingerprints import MIGRATION
    from opendbc.car.values import PLATFORMS

    names = {str(old): str(new) for old, new in MIGRATION.items()} | {str(name): str(name) for name in PLATFORMS}
    sold_as = defaultdict(set)
    for name, platform in PLATFORMS.items():
        for docs in platform.config.car_docs:
            for year in docs.year_list:
                sold_as[f"{docs.make} {docs.model.partition('(')[0]} {year}"].add(str(name))
    names = {sold: min(platforms) for sold, platforms in sold_as.items() if len(platforms) == 1} | names
    spelled = [_YEAR.sub("", _spelling(name)).split("_") for name in (*names, *sold_as)]
    return _Catalogue(
        platforms={_key(name): platform for name, platform in names.items()},
        makes={words[0] for words in spelled} - {"MOCK"} | set(_OTHER_MAKES.split()),
        words={word for words in spelled for word in words[1:]} | set(_OTHER_MODELS.split()),
    )
