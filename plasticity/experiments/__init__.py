"""Questions that are asked of a study's inventories, one in each module."""
