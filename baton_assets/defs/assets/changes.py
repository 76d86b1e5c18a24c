"""The jobs that change who and what the corpus holds: consent, errata, adoptions and withdrawals."""

import sys
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from baton_assets.authors.adopting import plan_adoption
from baton_assets.defs.events import Event
from baton_assets.defs.mirror import changes
from baton_assets.defs.run_config import texts_in
from baton_assets.defs.scrubbing import Scrubber
from baton_assets.defs.steps import FORMS, reply, step
from baton_assets.home.consent import Consent, record, undo_tie
from baton_assets.home.folder import Home
from baton_assets.home.withdrawals import begin_withdrawal
from baton_assets.privacy.forbidden import PSEUDONYM
from baton_assets.versions.building import Stage, build
from baton_assets.versions.errata import Erratum, plan_erratum
from baton_assets.withdrawal.finishing import after_withdrawals
from baton_assets.withdrawal.naming import find_named
from baton_assets.withdrawal.receipt import in_short, receipt
from baton_assets.withdrawal.scope import find_scope
from baton_assets.withdrawal.settling import settle
from baton_models.schema.recipe import read_recipe


def _settle(context: dg.OpExecutionContext, home: Home) -> Generator[Event, None, list[str]]:
    patches = settle(home)
    for patch in patches:
        _tell(context, f"Published {patch}, since one person turned out to be in two parts of cross_driver.")
    yield from changes(home, context.instance)
    return patches


def _tell(context: dg.OpExecutionContext, text: str) -> None:
    """In the run's log, which leaves out messages below a warning."""
    context.log.warning(text)


@dg.op(out={})
@step()
def settle_home(context: dg.OpExecutionContext, home: Home) -> Iterator[Event]:
    reply((yield from _settle(context, home)))


@dataclass(frozen=True)
class Withdrawing:
    who: tuple[str, ...] = ()
    """Pseudonyms of contributors or of single routes, as the UI shows them. With none, it finishes what was begun."""
    confirm: bool = False
    """Erase them. Without it, the run's log only says what would go."""


@dg.op(out={})
@step("who")
def erase(context: dg.OpExecutionContext, home: Home, request: Withdrawing) -> Iterator[Event]:
    # All are found first, so that a typing slip erases nothing.
    for who, named in [(who, find_named(home, who, only_look=not request.confirm)) for who in request.who]:
        if named is None:
            _tell(context, f"{who} has been withdrawn already.")
        elif not request.confirm:
            _tell(
                context,
                f"Nothing is erased without confirm: true. For {who} it would be: {in_short(find_scope(home, named))}",
            )
        else:
            scope = find_scope(home, named)
            print(f"Receipt for the withdrawal of {who}.\n{receipt(scope)}", file=sys.stderr, flush=True)
            begin_withdrawal(home, scope.devices, scope.route_ids, scope.drives)
            _tell(context, f"Erasing {who}: {in_short(scope)} The receipt is on the terminal of `baton ui`.")
    reply((yield from _settle(context, home)))


@dataclass(frozen=True)
class Consenting:
    consents: tuple[Consent, ...]
    refusing: tuple[str, ...] = ()
    returning: bool = False
    untie: str | None = None


@dg.op(out={})
@step()
def record_consent(context: dg.OpExecutionContext, home: Home, request: Consenting) -> Iterator[Event]:
    done = (
        undo_tie(home, request.untie)
        if request.untie
        else record(home, request.consents, request.refusing, request.returning)
    )
    reply((done, (yield from _settle(context, home))))


@dataclass(frozen=True)
class Correcting:
    version: str
    route: str
    """The route's pseudonym."""
    reason: str
    """It is published in the changelog, so it may name nobody."""
    drop: bool = False
    """Drop the route."""
    event: str | None = None
    """handover or takeover. Remove one at old_s, add one at new_s, or with both move it."""
    old_s: float | None = None
    new_s: float | None = None
    action: str | None = None
    """The right action from from_s to to_s."""
    from_s: float = 0
    to_s: float = 0
    all_versions: bool = False
    """Also patch every other version that has the same fault."""

    @classmethod
    def of(cls, version: str, one: Erratum, all_versions: bool) -> "Correcting":
        (removed, old_s), (added, new_s) = (event or (None, None) for event in (one.remove_event, one.add_event))
        event, (action, from_s, to_s) = removed or added, one.action or (None, 0, 0)
        return cls(version, one.route, one.reason, one.drop, event, old_s, new_s, action, from_s, to_s, all_versions)

    @property
    def erratum(self) -> Erratum:
        removed, added = ((self.event, s) if self.event and s is not None else None for s in (self.old_s, self.new_s))
        action = (self.action, self.from_s, self.to_s) if self.action else None
        return Erratum(self.route, self.reason, self.drop, removed, added, action)


@dg.op(out={})
@step("version", "route", "reason", "event", "action")
def publish_erratum(context: dg.OpExecutionContext, home: Home, request: Correcting) -> Iterator[Event]:
    with home.lock("errata"):
        for patch in reply(plan_erratum(home, request.version, request.erratum, request.all_versions)):
            after_withdrawals(home, partial(build, home, patch, Stage.PUBLISH))
            _tell(context, f"Published {patch}.")
    yield from changes(home, context.instance)


@dataclass(frozen=True)
class Adopting:
    folder: Path
    name: str | None = None
    recipe: Path | None = None


@dg.op(out={})
@step("name")
def read_tables(context: dg.OpExecutionContext, home: Home, request: Adopting) -> None:
    reply(plan_adoption(home, request.folder, request.name, read_recipe(request.recipe) if request.recipe else None))


def _job(home: Home, name: str, op: dg.OpDefinition, description: str) -> dg.JobDefinition:
    """Dagster maps a config before it stores the run, so one that names someone is refused and never stored."""

    def checked(run_config: Mapping[str, Any]) -> Mapping[str, Any]:
        config = run_config["ops"][op.name]["config"]
        texts = texts_in(config | {"withheld": []})
        if not all(map(PSEUDONYM.fullmatch, config.get("who", ()))) or any(map(Scrubber(home).is_private, texts)):
            raise dg.Failure("Dagster keeps a config for good, so give pseudonyms only: no device id, name or path.")
        return run_config

    fields = FORMS[op.name].config_type.to_fields_dict()
    schema = {"ops": {op.name: {"config": fields}}, "loggers": dg.Field(dict, is_required=False)}

    @dg.job(name=name, description=description, config=dg.ConfigMapping(checked, schema))
    def job() -> None:
        op()

    return job


@dg.job(name="settle", description="Finish erasures, patch what a tie has broken, and show what has changed.")
def settle_job() -> None:
    settle_home()


def definitions(home: Home) -> dg.Definitions:
    jobs = [
        _job(home, "withdraw", erase, "Erase a contributor or a route from the home and every version."),
        _job(home, "erratum", publish_erratum, "Correct a published version by a numbered patch."),
        _job(home, "consent", record_consent, "The runs of `baton consent`. It names people, so only that starts it."),
        _job(home, "adopt", read_tables, "The runs of `baton adopt`. It names a folder, so only that starts it."),
    ]
    return dg.Definitions(jobs=[*jobs, settle_job])
