"""Speed and memory, each beside its reference."""
