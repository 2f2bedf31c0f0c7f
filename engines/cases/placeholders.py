"""Placeholders such as {{language}} in a prompt, which are filled from the case's row."""

import re
from collections.abc import Iterable, Mapping

from plasticity.util.spreadsheet import column_name

PLACEHOLDER = re.compile(r"\{\{ *(\w[\w .-]{0,100}?) *\}\}")


def named_in(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the columns that the texts name, as `column_name` spells them."""
    return tuple(sorted({column_name(n) for text in texts for n in PLACEHOLDER.findall(text)}))


def filled(text: str, columns: Mapping[str, str]) -> str:
    """Fill in the placeholders. Braces in a cell are text, and are not filled in again."""
    return PLACEHOLDER.sub(lambda found: columns.get(column_name(found[1]), found[0]), text)
