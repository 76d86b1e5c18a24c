"""The table of formats in docs/recordings.md, from their records: `python -m baton_assets.docgen.formats`."""

from baton_assets.recordings.formats import BUILT_IN
from baton_models.support.markdown import markdown_table


def table() -> str:
    return markdown_table(("format", "files"), ((format.title, format.files) for format in BUILT_IN))


if __name__ == "__main__":
    print(table())
