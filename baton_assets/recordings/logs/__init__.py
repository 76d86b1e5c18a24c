"""Raw openpilot logs: from compressed Cap'n Proto messages to columns."""
