"""The versions of a home: planning, building, auditing and publishing them."""
