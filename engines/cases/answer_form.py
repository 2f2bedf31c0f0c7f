"""Tell the agent what an answer looks like, unless the user's own prompt does."""

from plasticity.engines.cases import fields
from plasticity.engines.cases.reading import Loaded
from plasticity.util.names import names_in, words

HEADING = "Known answers:"


def described(loaded: Loaded, rarest: int = 0) -> str:
    """Return the list of labels or of fields, or nothing if the answers are free text."""
    if loaded.fields:
        return fields.instructions(loaded.fields)
    first = loaded.cases[0].data
    names = sorted(name for name, count in loaded.classes.items() if count >= rarest)
    listed = "\n- ".join([HEADING, *names]) if names else ""
    if "parts" in first:
        return f"The answer is a JSON list of all that apply. {listed}".strip()
    return listed


def is_named_by(prompt: str, loaded: Loaded) -> bool:
    """Return True if the prompt names every label, or every field with its known values."""
    values = (value for known in loaded.fields.values() for value in known)
    # Names with the same words are looked for once, and one with no words as it is written.
    names = {words(n).strip() or n for n in (*loaded.classes, *loaded.fields, *values)}
    missing = names.difference(names_in(prompt, names)[0])
    return all(name in prompt and not words(name).strip() for name in missing)
