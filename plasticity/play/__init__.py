"""Play episodes: one variant on one item, in a fresh context."""
