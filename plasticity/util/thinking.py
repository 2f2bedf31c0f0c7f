"""Separate the thinking that some models write into their reply from the reply itself."""

import re

NAMES = "think|thinking|thought|seed:think"
OPENING = rf"<(?:{NAMES})>|\[THINK\]|◁think▷"
CLOSING = rf"</(?:{NAMES})>|\[/THINK\]|◁/think▷"
# A tag next to a backtick is being quoted, as in a reply about code.
TAG = re.compile(rf"(?<!`)(?:(?P<opens>{OPENING})|{CLOSING})|(?:{CLOSING})(?!`)", re.IGNORECASE)


def split_thinking(text: str) -> tuple[str, str]:
    """Return the thinking, and the rest of the text.

    The opening tag may be missing, because some chat templates put it in the prompt. The closing
    tag is missing if the reply was cut off, and then nothing after the opening tag is a reply.
    """
    thoughts: list[str] = []
    said: list[str] = []
    start, is_open = 0, False
    for tag in TAG.finditer(text):
        is_thought = is_open or not tag["opens"]
        (thoughts if is_thought else said).append(text[start : tag.start()])
        start, is_open = tag.end(), bool(tag["opens"])
    if not start:
        return "", text
    (thoughts if is_open else said).append(text[start:])
    return "\n\n".join(filter(None, map(str.strip, thoughts))), "".join(said).strip()
