"""The transfer study on a home's version."""
