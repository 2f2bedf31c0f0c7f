"""Read ${NAME} in a header or a query parameter from the environment, so no file holds a secret."""

import os
import re
from collections.abc import Iterable, Mapping

from plasticity.core.errors import BadInput

VARIABLE = re.compile(r"\$\{(\w+)\}")


def value_of(name: str) -> str:
    if not (value := os.environ.get(name, "").strip()):
        raise BadInput(f"The study uses ${{{name}}}, which is not set. Run: export {name}=VALUE")
    return value


def with_variables(table: Mapping[str, str]) -> dict[str, str]:
    filled = {
        key: VARIABLE.sub(lambda found: value_of(found[1]), text) for key, text in table.items()
    }
    for key, text in filled.items():
        if not (re.fullmatch(r"[\w.-]+", key, re.ASCII) and re.fullmatch(r"[ -~]*", text)):
            raise BadInput(
                f"The header or query parameter {key!r} holds a character that HTTP does not allow."
            )
    return filled


def secrets_in(texts: Iterable[str]) -> list[str]:
    return [value_of(name) for text in texts for name in VARIABLE.findall(text)]
