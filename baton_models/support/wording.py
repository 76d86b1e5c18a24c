"""Counts in messages."""


def counted(count: float, noun: str) -> str:
    """`1 route`, `1,200 routes`."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
