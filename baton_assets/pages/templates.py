"""The templates of Baton's pages."""

import jinja2


def templates(package: str) -> jinja2.Environment:
    """Those that lie in a package's folder. Whatever is put into them stays text."""
    loader = jinja2.PackageLoader(package, ".")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
