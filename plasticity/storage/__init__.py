"""The study folder: its layout, manifest, journals, ledger and drawn items."""
