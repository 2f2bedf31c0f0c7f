"""Keep the values of headers and query parameters, which may be secrets, out of saved files.

${NAME} in a value is read from the environment. Any other value is given such a name as soon as it
is read, and only this process's memory holds what the name stands for.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import AfterValidator

from plasticity.core.errors import BadInput

VARIABLE = re.compile(r"\$\{(\w+)\}")
PREFIX = "PLASTICITY_VALUE_"
CREDENTIAL = re.compile(r"(?i)auth|key|token|secret|password|cookie|_sig|_code_")
NEVER_SECRET = {
    *("accept", "anthropic-beta", "anthropic-version", "api-version", "content-type"),
    *("http-referer", "openai-beta", "user-agent", "x-title"),
}
_written_out: dict[str, str] = {}


def concealed(table: Mapping[str, str]) -> dict[str, str]:
    def name_for(key: str, text: str) -> str:
        if key.lower() in NEVER_SECRET or not text or VARIABLE.search(text):
            return text
        # Two models may have different values for one header.
        mark = hashlib.sha256(text.encode()).hexdigest()[:6]
        name = f"{PREFIX}{re.sub('[^A-Za-z0-9]', '_', key)}_{mark}".upper()
        _written_out[name] = text
        return f"${{{name}}}"

    return {key: name_for(key, text) for key, text in table.items()}


HttpValues = Annotated[dict[str, str], AfterValidator(concealed)]


def recall(table: Mapping[str, object]) -> None:
    """Learn again what the names stand for, from the table of the study file."""
    for key, inner in table.items():
        if isinstance(inner, dict) and key in ("headers", "query"):
            concealed({name: text for name, text in inner.items() if isinstance(text, str)})
        elif isinstance(inner, dict):
            recall(inner)


def value_of(name: str) -> str:
    if value := os.environ.get(name, "").strip() or _written_out.get(name):
        return value
    if name.startswith(PREFIX):
        raise BadInput(
            "The study was given a value in `headers` or `query`. A results folder does not keep"
            " such values, and this one is not in the study file where that was last seen. Run the"
            f" study again from its file, or run: export {name}=VALUE"
        )
    raise BadInput(f"The study uses ${{{name}}}, which is not set. Run: export {name}=VALUE")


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
    """Return the values to remove from replies and errors.

    A value that was written out, such as a team's name, may also be a right answer.
    """
    names = [name for text in texts for name in VARIABLE.findall(text)]
    values = [value_of(n) for n in names if not n.startswith(PREFIX) or CREDENTIAL.search(n)]
    # A server may repeat the token of "Bearer TOKEN" by itself.
    return [*values, *(value.partition(" ")[2] for value in values if value.startswith("Bearer "))]
