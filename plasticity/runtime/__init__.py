"""A study that is open for spending: checks, coordination and workers."""
