"""Try an edit in play before keeping it."""
