"""Typed results, read from the SQL views."""
