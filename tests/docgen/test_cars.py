import re
from pathlib import Path

from baton_assets.docgen.cars import car_names, introduction, table

PAGE = (Path(__file__).parents[2] / "docs" / "cars.md").read_text(encoding="utf-8")


def test_the_page_is_current():
    assert PAGE.startswith(introduction())
    assert re.findall(r"^\| `(\w+)`", PAGE, re.MULTILINE) == car_names()
    assert set(table(car_names()[::12]).splitlines()[2:]) <= set(PAGE.splitlines())
