"""The platform: recordings in, audited benchmark versions out."""
