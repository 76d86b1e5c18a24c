"""The templates of Baton's pages."""

import jinja2


def templates(*packages: str) -> jinja2.Environment:
    """Those that lie in these packages' folders. Whatever is put into them stays text."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package, ".") for package in packages])
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
