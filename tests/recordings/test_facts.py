"""No free text becomes a car's or a software's name, and one car has one name."""

import json

import pytest
from opendbc.car.fingerprints import MIGRATION
from opendbc.car.values import PLATFORMS

from baton_assets.recordings.facts import known_car, software
from tests.recordings.logs import decoded, segment, write_route
from tests.recordings.test_bundles import bundle

SPELLINGS = {
    "TESLA_MODEL_3": ("TESLA_AP3_MODEL_3", "Tesla Model 3", "tesla-model3"),
    "TESLA_MODEL_Y": ("TESLA_MODELY", "TESLA_AP3_MODEL_Y"),
    "TESLA_MODEL_S": ("TESLA_MODEL_S_RAVEN", "TESLA_AP2_MODEL_S"),
    "KIA_EV6": ("KIA_EV6_2022", "KIA EV6 2022", "Kia EV6 2024"),
    "NISSAN_LEAF": ("NISSAN_LEAF_2018",),
    "CHEVROLET_BOLT_EUV": ("CHEVROLET_BOLT_EUV_2022", "CHEVROLET_BOLT_EUV_CC"),
    "RIVIAN_R1": ("RIVIAN_R1_GEN1",),
    "TOYOTA_RAV4_TSS2": ("Toyota RAV4 2021", "TOYOTA_RAV4_2019"),
    "HONDA_CLARITY": ("HONDA_CLARITY_2018",),
    "KIA_NIRO": ("KiaNiro2023",),
    None: (
        "Unknown",
        "UNKNOWN",
        "",
        "MAIJA_VIRTANEN",
        "KIA_VIRTANEN",
        "TOYOTA_RAV4_MAIJA",
        "FORD",
        "FORD_5551234",
        "=1+1",
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_cars_one_name(name):
    assert {known_car(spelling) for spelling in (name, *SPELLINGS[name])} == {name}


def test_opendbcs_own_names_stand():
    assert {name: known_car(name) for name in PLATFORMS} == {name: name for name in PLATFORMS}
    assert {old: known_car(old) for old in MIGRATION} == MIGRATION


@pytest.mark.parametrize(
    ("text", "number"),
    [("0.9.4-release", "0.9.4-release"), ("v0.9.7-maija", "0.9.7"), ("2025.003.000", "2025.003.000")]
    + [(text, None) for text in ("Maija's build", "24.12.1985", "192.168.1.20", "555.123.4567")],
)
def test_software_is_a_versions_number(text, number):
    assert software(text) == number


def test_a_name_in_a_path_or_in_metadata_is_not_stored(tmp_path):
    metadata = json.dumps(
        {"car_model": "Maija Virtanen", "initData": {"version": "Virtanen", "deviceType": "Virtanen"}}
    )
    bundle(tmp_path / "bundle", car="MAIJA_VIRTANEN", metadata_json=metadata)
    write_route(tmp_path / "log", segment(0, car="MAIJA VIRTANEN", version="Virtanen"))
    for name in ("bundle", "log"):
        result = decoded(tmp_path / name, car="Virtanen's car")
        assert "virtanen" not in result.facts.model_dump_json().lower()
        assert "the car is unknown" in result.remarks
