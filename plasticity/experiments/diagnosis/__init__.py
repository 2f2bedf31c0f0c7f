"""Why learning stalls: failures, and what of the inventory was used before them."""
