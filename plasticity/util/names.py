"""Find names, such as a file's labels, in a text."""

import re
from collections.abc import Iterable


def words(text: str) -> str:
    """Return the words between single spaces, so that card_arrival is found in "Card arrival"."""
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", text.casefold())))


def names_in(text: str, names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the names that the text holds, and its other words."""
    rest, found = words(text), []
    # The longest go first, so that "card" is not found inside "card arrival".
    for name in sorted(names, key=len, reverse=True):
        # Scripts such as Chinese have no spaces to mark where a word ends.
        wanted = words(name) if name.isascii() else words(name).strip()
        if wanted.strip() and wanted in rest:
            found.append(name)
            rest = rest.replace(wanted, " ")
    return found, rest.split()
