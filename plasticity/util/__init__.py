"""File, lock, text and signal helpers that know nothing of studies."""
