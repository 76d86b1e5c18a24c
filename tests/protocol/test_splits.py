from collections import Counter
from dataclasses import replace
from datetime import datetime
from itertools import product

import numpy as np
import pytest

from baton_assets.protocol.placement import place_groups
from baton_assets.protocol.splits import HELD_OUT, Member, assign
from baton_models.schema.recipe import Splits
from baton_models.tables import PARTS, SCHEMES

RULES = Splits()


def fleet(seed, routes, people=30, first=0):
    rng = np.random.default_rng(seed)
    owners = rng.zipf(1.3, routes) % people
    return [Member(f"r{first + k:04}", f"c{who}", f"car{who % 11}", f"{first + k:04}") for k, who in enumerate(owners)]


def parts(assignment):
    found = {scheme: dict.fromkeys(routes) for scheme, routes in assignment.left_out.items()}
    for scheme, route_id, part in assignment.table.rows():
        found.setdefault(scheme, {})[route_id] = part
    return found


@pytest.mark.parametrize("seed", range(60))
def test_no_other_placement_is_nearer_the_shares(seed):
    rng = np.random.default_rng(seed)
    sizes = np.minimum(rng.zipf(1.4, rng.integers(3, 8)), 25).tolist()
    placed = rng.integers(0, 9, 3).tolist() if seed % 2 else [0, 0, 0]

    def cost(choice):
        counts = [placed[part] + sum(s for s, c in zip(sizes, choice, strict=True) if c == part) for part in range(3)]
        return counts.count(0), round(float(((counts - sum(counts) * np.array(RULES.shares)) ** 2).sum()), 5)

    assert cost(place_groups(sizes, placed, RULES.shares)) == min(map(cost, product(range(3), repeat=len(sizes))))


def test_a_large_corpus_gets_its_shares_exactly():
    found = parts(assign(fleet(0, 2000, people=600), {}, RULES))
    for scheme in ("cross_driver", "random"):
        assert Counter(found[scheme].values()) == {"train": 1400, "val": 300, "test": 300}


@pytest.mark.parametrize("seed", range(5))
def test_a_later_version_keeps_every_assignment_and_every_group_whole(seed):
    old = fleet(seed, 60, people=15)
    members = old + fleet(seed + 100, 40, first=60)
    before = parts(assign(old, {}, RULES))
    after = parts(assign(members, before, RULES))
    for scheme in SCHEMES:
        assert before[scheme].items() <= after[scheme].items()
        assert set(after[scheme].values()) == set(PARTS)
    for scheme, field in HELD_OUT.items():
        sides = {(getattr(member, field), after[scheme][member.route_id]) for member in members}
        assert len(sides) == len({group for group, _ in sides})
    known = {member.contributor_id for member in old}
    assert {after["within_driver"][m.route_id] for m in members[60:] if m.contributor_id in known} == {"test"}


def test_the_order_of_routes_plays_no_part_and_the_seed_does():
    members = fleet(1, 80)
    assert assign(members, {}, RULES).table.equals(assign(members[::-1], {}, RULES).table)
    assert not assign(members, {}, RULES).table.equals(assign(members, {}, Splits(seed=1)).table)


def test_within_driver_holds_out_the_latest_routes():
    named = [Member(f"a{k}", "a", "car", f"{9 - k}") for k in range(4)]
    dated = [Member(f"b{k}", "b", "car", f"{9 - k}", datetime(2026, 1, 1 + k)) for k in range(3)]
    few = [Member(f"c{k}", "c", "car", f"{k}") for k in range(2)]
    found = parts(assign(named + dated + few, {}, RULES))["within_driver"]
    assert [found[member.route_id] for member in named] == ["test", "val", "train", "train"]
    assert [found[member.route_id] for member in dated] == ["train", "val", "test"]
    assert [found[member.route_id] for member in few] == ["train", "train"]


def test_a_scheme_with_under_three_groups_is_left_out_and_an_unknown_car_joins_no_group():
    members = [Member(f"r{k}", f"c{k}", ["one", "two", None][k % 3]) for k in range(6)]
    assert set(assign(members, {}, RULES).unusable) == {"cross_vehicle", "within_driver"}
    assert assign([*members, Member("r9", "c9", "three")], {}, RULES).left_out == {"cross_vehicle": ["r2", "r5"]}


def test_routes_that_would_tie_two_parts_are_left_out_for_good():
    members = [Member(f"r{k}", f"c{k}", "car", f"{k}") for k in range(9)]
    before = parts(assign(members, {}, RULES))
    older = next(m for m in members if before["cross_driver"][m.route_id] == "test")
    newer = next(m for m in members if before["cross_driver"][m.route_id] == "train")
    tied = [replace(m, contributor_id=older.contributor_id, seniority=1) if m is newer else m for m in members]
    after = assign(tied, before, RULES)
    assert after.left_out == {"cross_driver": [newer.route_id]}
    assert assign(tied, parts(after), RULES).left_out == after.left_out


@pytest.mark.parametrize("seed", range(5))
def test_a_route_that_only_an_ancestor_holds_still_binds_its_driver_and_car(seed):
    absent, members = fleet(seed, 40, people=15), fleet(seed + 100, 40, people=15, first=40)
    before = parts(assign(absent, {}, RULES))
    after = parts(assign(members, before, RULES, absent))
    for scheme, field in HELD_OUT.items():
        assert after[scheme].keys() == {member.route_id for member in members}
        sides = {(getattr(one, field), (before[scheme] | after[scheme])[one.route_id]) for one in absent + members}
        assert len(sides) == len({group for group, _ in sides})
