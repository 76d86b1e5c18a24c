"""The protocol, as pure functions on frames and arrays."""
