"""The one paired test: which items it may use, how they are played, and what is saved."""
