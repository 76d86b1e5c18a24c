"""The three promises, held against a simple model through random histories of a corpus.

Nobody is in it without consent, whoever leaves is gone, and a published version stays as it was. Drive N is N
seconds long, which tells the model's drives apart wherever they turn up.
"""

import copy
import os
import random
import shutil
from dataclasses import dataclass, field

import polars as pl
import pytest

from baton_assets.corpus.intake import register
from baton_assets.corpus.refresh import note_done, refresh
from baton_assets.corpus.staleness import outstanding
from baton_assets.home.consent import Consent, record, undo_tie
from baton_assets.home.routes import all_routes
from baton_assets.home.versions import published
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.recordings.discovery import find
from baton_assets.versions.building import Stage, build
from baton_assets.versions.errata import Erratum, newest_patches, plan_erratum
from baton_assets.versions.planning import plan_version
from baton_assets.withdrawal.catching_up import take_in_notice
from baton_assets.withdrawal.naming import find_named
from baton_assets.withdrawal.notice import NOTICE, read_notice
from baton_assets.withdrawal.scope import find_scope
from baton_assets.withdrawal.settling import settle
from baton_models.store.folder import VersionFolder
from tests.drives import device, drive, route_name, write_bundle, write_unnamed
from tests.homes import Cli, contents, files_holding

pytestmark = pytest.mark.slow

DEVICES, NAMES = [device(number) for number in range(5)], ["alice", "bob"]
SEEDS = range(int(os.environ.get("BATON_TEST_HISTORIES") or 3))


@dataclass
class Model:
    """An owner is a device id, a name, or (delivery's number, label)."""

    owners: dict = field(default_factory=dict)
    """Of each drive that the home knows; None if nobody is named."""
    people: list = field(default_factory=list)
    """Sets of owners that are tied."""
    consenting: set = field(default_factory=set)
    refusing: set = field(default_factory=set)
    dropped: set = field(default_factory=set)
    versions: dict = field(default_factory=dict)
    """Per version, each route's files as they were published, and its parts."""

    def person(self, owner):
        return next((tied for tied in self.people if owner in tied), {owner})

    def accepted(self):
        allowed = {one for one in self.owners.values() if self.person(one) & self.consenting}
        allowed -= {one for one in allowed if self.person(one) & self.refusing}
        return {number for number, owner in self.owners.items() if owner in allowed} - self.dropped

    def remove(self, owners, drives):
        owners = set().union(*map(self.person, owners))
        drives = {*drives, *(number for number, owner in self.owners.items() if owner in owners)}
        self.owners = {number: owner for number, owner in self.owners.items() if number not in drives}
        self.people = [tied for tied in self.people if not tied & owners]
        self.consenting, self.refusing = self.consenting - owners, self.refusing - owners
        return owners, drives


class History:
    def __init__(self, root, seed):
        self.root, self.random, self.model = root, random.Random(seed), Model()
        self.home = Cli.new(root / "home").home
        self.route_ids, self.left, self.gone = {}, set(), set()
        self.folders, self.count, self.backup = {}, 34, None
        """`folders` has each delivery's number and drives by its path."""

    def next_number(self):
        self.count += 1
        return self.count

    def ingest(self, path, number=None, owner=None, contributor=None):
        consent = number and self.random.random() < 0.8
        before = {route.route_id for route in all_routes(self.home)}
        register(self.home, find(path), "a form" if consent else None, contributor)
        new = {route.route_id for route in all_routes(self.home)} - before
        if number and owner not in self.left:
            (self.route_ids[number],) = new
            self.model.owners[number] = owner
            if consent and owner and not self.model.person(owner) & self.model.refusing:
                self.model.consenting.add(owner)
        else:
            assert not new

    def deliver_with_device(self):
        number, owner = self.next_number(), self.random.choice(DEVICES)
        self.ingest(write_bundle(self.root / "fleet", owner, route_name(number), drive(number, number)), number, owner)

    def deliver_on_the_same_card(self):
        number, owner = self.next_number(), self.random.choice([*NAMES, None])
        never_decoded = {
            route.route_id for route in all_routes(self.home) if not route.decoding and "card" in route.source_path
        }
        self.model.owners = {n: o for n, o in self.model.owners.items() if self.route_ids[n] not in never_decoded}
        self.ingest(write_unnamed(self.root / "card", number, number), number, owner, owner)

    def deliver_numbered(self):
        folder, number = self.root / self.random.choice(["january", "march"]), self.next_number()
        delivery = self.folders.setdefault(folder, number)
        label = self.random.choice(["driver_1", "driver_2"])
        write_unnamed(folder / label / f"route_{number}", number, number)
        self.ingest(folder / label, number, (delivery, label))

    def rename_a_delivery(self):
        if self.folders:
            old, new = self.random.choice(sorted(self.folders)), self.root / f"archive {self.next_number()}"
            self.folders[old.rename(new)] = self.folders.pop(old)
            self.ingest(new)

    def present(self, names):
        return [name for name in names if name in self.model.owners.values()]

    def tie(self):
        if len(known := self.present([*DEVICES, *NAMES])) > 1:
            one, other = self.random.sample(known, 2)
            record(self.home, [Consent(one, "a form", person=other)], returning=True)
            self.model.refusing -= self.model.person(one)
            self.model.consenting.add(one)
            tied = self.model.person(one) | self.model.person(other)
            self.model.people = [*(old for old in self.model.people if not old & tied), tied]

    def untie(self):
        if ties := [tied for tied in self.model.people if len(tied) > 1]:
            one = self.random.choice(sorted(tied := self.random.choice(ties)))
            undo_tie(self.home, one)
            tied.remove(one)

    def say_no(self):
        if known := self.present(DEVICES):
            self.model.refusing.add(one := self.random.choice(known))
            record(self.home, [], refusing=[one])

    def freeze(self):
        if self.model.accepted():
            plan_version(self.home, name := f"v{self.next_number()}")
            held = set(build(self.home, name, Stage.PUBLISH).routes()["route_id"])
            assert held == {self.route_ids[number] for number in self.model.accepted()}

    def erratum(self):
        plans = list(newest_patches(self.home).values())
        if plans and len(plans[-1].members) > 1:
            route_id = self.random.choice(plans[-1].members).route_id
            for name in plan_erratum(self.home, plans[-1].name, Erratum(route_id, "a fault", drop=True)):
                build(self.home, name, Stage.PUBLISH)
            self.model.dropped |= {number for number in self.model.owners if self.route_ids[number] == route_id}

    def withdraw(self):
        if self.model.owners:
            number = self.random.choice(sorted(self.model.owners))
            (route,) = all_routes(self.home, [self.route_ids[number]])
            whole = route.contributor_id and self.random.random() < 0.7
            scope = find_scope(self.home, find_named(self.home, route.contributor_id if whole else route.route_id))
            begin_withdrawal(self.home, scope.devices, scope.route_ids, scope.drives)
            self.note_gone(*self.model.remove([self.model.owners[number]] if whole else [], [number]))

    def note_gone(self, owners, drives):
        self.left |= owners
        self.gone |= drives

    def back_up_or_restore(self):
        if self.backup is None:
            self.backup = copy.deepcopy(self.model)
            shutil.copytree(self.home.path, self.root / "backup")
            return
        notice = read_notice(self.home.path / NOTICE) if self.gone else None
        shutil.rmtree(self.home.path)
        (self.root / "backup").rename(self.home.path)
        self.model, self.backup = self.backup, None
        if notice:
            take_in_notice(self.home, notice)
            self.note_gone(*self.model.remove(self.left, self.gone))
        # What was delivered since the backup is no part of this model's future.
        for folder in self.folders:
            shutil.rmtree(folder)
        self.folders = {}

    def step(self):
        weights = {
            self.deliver_with_device: 7,
            self.deliver_on_the_same_card: 3,
            self.deliver_numbered: 4,
            self.freeze: 3,
            self.withdraw: 3,
            self.tie: 3,
            self.back_up_or_restore: 2,
        } | dict.fromkeys((self.rename_a_delivery, self.untie, self.say_no, self.erratum), 1)
        (action,) = self.random.choices(list(weights), list(weights.values()))
        print(action.__name__)
        action()
        settle(self.home)
        due = sorted(outstanding(self.home, retry_failed=False))
        note_done(self.home, [outcome for batch in refresh(self.home, due) for outcome in batch])
        settle(self.home)

    def check_consent(self):
        routes = {route.route_id: route for route in all_routes(self.home)}
        assert set(routes) == {self.route_ids[number] for number in self.model.owners}
        accepted = {one: round(route.duration_s) for one, route in routes.items() if route.status == "accepted"}
        assert accepted == {self.route_ids[number]: number for number in self.model.accepted()}
        pairs = {
            (routes[self.route_ids[number]].contributor_id, frozenset(self.model.person(owner)))
            for number, owner in self.model.owners.items()
        }
        assert len(pairs) == len({one for one, _ in pairs}) == len({other for _, other in pairs})

    def check_withdrawn(self):
        gone = [self.route_ids[number] for number in self.gone]
        assert not files_holding(self.home.versions, *gone) and not any(self.home.route(one).exists() for one in gone)
        assert not any(name.encode() in self.home.ledger.path.read_bytes() for name in self.left & {*DEVICES, *NAMES})

    def check_frozen(self):
        gone, first_parts = {self.route_ids[number] for number in self.gone}, {}
        for name in published(self.home):
            folder = VersionFolder(self.home.versions / name)
            files = {
                (file.split("/")[1][:17], file, sum_) for file, sum_ in contents(folder.path).items() if "/r" in file
            }
            now = files | {(route_id, scheme, part) for scheme, route_id, part in folder.splits().rows()}
            assert now == {row for row in self.model.versions.setdefault(name, now) if row[0] not in gone}
            for scheme, route_id, part in folder.splits().rows():
                assert first_parts.setdefault((scheme, route_id), part) == part
        assert set(self.model.versions) == set(published(self.home))
        people = {route.route_id: route.contributor_id for route in all_routes(self.home)}
        for plan in newest_patches(self.home).values():
            parts = VersionFolder(self.home.versions / plan.name).splits().filter(scheme="cross_driver")
            assert (
                not parts.select(pl.col("route_id").replace(people), "part").unique()["route_id"].is_duplicated().any()
            )


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_through_a_random_history(tmp_path, seed):
    import great_expectations  # noqa: F401  (once it is loaded, audits start no process of their own)

    history = History(tmp_path, seed)
    for _ in range(30):
        history.step()
        history.check_consent()
        history.check_withdrawn()
        history.check_frozen()
