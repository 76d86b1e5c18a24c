"""What a home of format 1 needs beside its ledger's migration. Each step can be run again."""

from pathlib import Path

from baton_assets.home.old_views import move_views_out_of_versions
from baton_models.support.checksums import CHECKSUMS, read_checksums
from baton_models.support.files import make_read_only


def migrate_files(home: Path) -> None:
    move_views_out_of_versions(home)
    for checksums in (*home.glob(f"versions/*/{CHECKSUMS}"), *home.glob(f"versions/*/features/*/{CHECKSUMS}")):
        for file in (checksums.parent / name for name in read_checksums(checksums.parent)):
            if file.is_file():
                make_read_only(file)
