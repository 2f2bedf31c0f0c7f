"""The single entry to every use case. Nothing here prints, or handles a signal."""
