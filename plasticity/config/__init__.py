"""A study's settings, and how they are read from its file."""
