"""The routes of a home: taking them in, decoding them, and what is derived from each."""
