"""CAN frames as CSV, a row each: SavvyCAN's and libpanda's."""

import csv
import re
from collections.abc import Iterator

import polars as pl

from baton_assets.recordings import clocks
from baton_assets.recordings.formats import LIBPANDA_COLUMNS, SAVVYCAN_COLUMNS
from baton_assets.recordings.headers import column_keys, header_line
from baton_assets.recordings.loggers.batches import Batch, from_hex, lines_of, text_blocks
from baton_assets.recordings.loggers.route import can_reader
from baton_assets.recordings.source import RecordingError, SourceFile


@can_reader
def read_savvycan(file: SourceFile) -> Iterator[Batch]:
    for cells in _cells(file, SAVVYCAN_COLUMNS):
        # A CAN FD frame's bytes run on past the header's D8.
        data = sorted((name for name in cells.columns if re.fullmatch(r"d\d+", name)), key=lambda name: int(name[1:]))
        # Some versions fill the cells beyond a frame's length, and a spreadsheet drops leading zeros.
        size = _whole("len")
        filled = (
            pl.when(size > at, pl.col(name) != "").then(pl.col(name).str.zfill(2)) for at, name in enumerate(data)
        )
        frames = cells.select(
            time=_whole("timestamp") * pl.when(_whole("timestamp").is_between(0, 4 * 10**15)).then(1000),
            channel=_whole("bus") if "bus" in cells else 0,
            address=pl.col("id").str.strip_prefix("0x").str.to_integer(base=16, strict=False),
            size=size,
            digits=pl.concat_str(filled, ignore_nulls=True),
        )
        yield from_hex(frames, cells.height)


@can_reader
def read_libpanda(file: SourceFile) -> Iterator[Batch]:
    for cells in _cells(file, LIBPANDA_COLUMNS):
        seconds = cells["time"].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        frames = cells.select(
            time=pl.Series(clocks.nanoseconds(seconds.to_numpy())),
            channel=_whole("bus"),
            address=_whole("messageid"),
            size=_whole("messagelength"),
            digits=pl.col("message").str.strip_prefix("0x"),
        )
        yield from_hex(frames, cells.height)


def _whole(name: str) -> pl.Expr:
    return pl.col(name).str.strip_suffix(".0").cast(pl.Int64, strict=False)


def _cells(file: SourceFile, wanted: tuple[str, ...]) -> Iterator[pl.DataFrame]:
    """Text cells, by the keys of the header's names. Cells beyond the header continue a run of D1, D2 and so on."""
    header = None
    for text in text_blocks(file):
        if header is None:
            if (header := header_line(text, wanted)) is None:
                raise RecordingError(f"{file.label}: no header row names the columns {', '.join(wanted)}")
            separator = csv.Sniffer().sniff(re.sub("[\"']", "", header), ",;\t|").delimiter
            text = text.partition(header)[2]
        lines = lines_of(text.replace(header, "").replace('"', "").replace(" ", ""))
        lines = lines.filter(lines.str.strip_chars(separator) != "")
        names = column_keys(header.rstrip(f"{separator} "), separator)
        if len(set(names)) < len(names):
            names = [name if names.index(name) == at else f"other {at}" for at, name in enumerate(names)]
        if last := re.fullmatch(r"d(\d+)", names[-1]):
            extra = int(lines.str.count_matches(separator, literal=True).to_numpy().max(initial=0)) + 1 - len(names)
            names += [name for at in range(min(extra, 64)) if (name := f"d{int(last[1]) + 1 + at}") not in names]
        if not set(wanted) <= set(names):
            raise RecordingError(f"{file.label}: its header row has more than one kind of separator")
        yield lines.str.split_exact(separator, len(names) - 1).struct.rename_fields(names).struct.unnest()
