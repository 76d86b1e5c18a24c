"""The generated pages of the manual. `python -m baton_assets.docgen.reference FOLDER` writes them."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import typer

from baton_assets.cli import command_names, load_command
from baton_assets.views.queries import view_definitions
from baton_assets.views.tables import all_tables
from baton_models.schema.channels import CHANNELS, STREAMS, Group, group
from baton_models.schema.own_channels import OwnChannel
from baton_models.schema.recipe import Recipe
from baton_models.schema.tasks import TASKS, WITHHELD
from baton_models.support.markdown import markdown_table
from baton_models.tables import Column

_GENERATED = "`make docs` generates this page from the code."
_WIDE = ("grid", "statistics", "pose")


def _column(column: Column) -> tuple[str, ...]:
    allowed = "{:g} to {:g}".format(*column.bounds) if column.bounds else ", ".join(column.values)
    if channel := CHANNELS.get(column.name):
        allowed = ", ".join(f"{index} {state}" for index, state in enumerate(channel.states)) or allowed
    kind = f"{column.dtype}{', or null' if column.nullable else ''}"
    return f"`{column.name}`", kind, column.unit, allowed, column.meaning


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def dictionary() -> Iterator[str]:
    yield f"# Data dictionary\n\n{_GENERATED}\n\n## SQL views"
    yield (
        "`baton sql QUERY` reads these. A view without a `version` column shows the corpus as it is now, rejected"
        " routes included. `DESCRIBE VIEW` lists a view's columns."
    )
    comments = {name: text.partition("\n")[0].removeprefix("-- ") for name, text in view_definitions().items()}
    yield markdown_table(["view", "holds"], ((f"`{name}`", comment) for name, comment in comments.items()))
    yield "## Channel groups"
    yield markdown_table(["group", "channels"], ((name, _listed(group(name))) for name in get_args(Group)))
    yield "## Input sets and tasks"
    yield markdown_table(["input set", "leaves out the groups"], ((f"`{n}`", _listed(g)) for n, g in WITHHELD.items()))
    tasks = ((f"`{name}`", task.question, _listed(task.inputs)) for name, task in TASKS.items())
    yield markdown_table(["task", "asks", "input sets, the default first"], tasks)
    yield "## Tables"
    for name, table in sorted(all_tables().items(), key=lambda item: item[0] not in STREAMS):
        yield f"### `{name}`\n\n{table.meaning[0].upper()}{table.meaning[1:]}."
        shown = table.columns[:8] if name in _WIDE else table.columns
        yield markdown_table(["column", "type", "unit", "values", "meaning"], map(_column, shown))
        if len(shown) < len(table.columns):
            yield f"And so on to `{table.columns[-1].name}`: {len(table.columns)} columns in all."
    yield "## The recipe"
    fields = (
        (f"`{section}.{name}`", value, type(values).model_fields[name].description)
        for section, values in Recipe()
        if section != "channels"
        for name, value in values
    )
    yield markdown_table(["field", "the protocol's value", "meaning"], fields)
    yield "A section `[channels.NAME]` adds a channel."
    own = ((f"`{name}`", field.description) for name, field in OwnChannel.model_fields.items())
    yield markdown_table(["field", "meaning"], own)


def _commands(command: Any, words: str) -> Iterator[str]:
    context = typer.Context(command)
    if not hasattr(command, "commands") or command.invoke_without_command:
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        names = [(one.metavar or one.name.upper(), one.required) for one in arguments]
        yield f"## `{' '.join([words, *(name if required else f'[{name}]' for name, required in names)])}`"
        yield " ".join((command.help or "").split())
        rows = [(f"`{name}`", one.help or "") for (name, _), one in zip(names, arguments, strict=True)]
        for option in (one for one in command.params if one not in arguments and one.name != "home"):
            value = (
                ""
                if option.is_flag
                else option.metavar or option.display_type(context).strip("<>").replace("int range", "N")
            )
            default = "" if option.default in (None, False) else f" Default: {option.default}."
            rows.append(
                (
                    f"`{f'{option.opts[0]} {value}'.strip()}`",
                    f"{'Required. ' * option.required}{option.help or ''}{default}",
                )
            )
        if rows:
            yield markdown_table(["argument", "meaning"], rows)
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from _commands(child, f"{words} {name}")


def commands() -> Iterator[str]:
    yield f"# Commands\n\n{_GENERATED}"
    yield (
        "Every command that uses a home takes `--home DIR`; the default is `BATON_HOME`, else `./baton-data`."
        " Results go to standard output, and progress to standard error."
        " Exit 0 means done, 1 that something failed, and 2 a wrong call."
    )
    for name in command_names():
        yield from _commands(load_command(name), f"baton {name}")


def pages() -> dict[str, str]:
    return {f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (dictionary, commands)}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8")
