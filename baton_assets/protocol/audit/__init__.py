"""The audit. Each check reduces a version to a small table, which Great Expectations then validates."""
