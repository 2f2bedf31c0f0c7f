"""Errors, records and the base classes that every other package shares."""
