"""The scripted learner on cases. It follows rules of one form, or else the most similar case."""

import re
from collections.abc import Sequence

from plasticity.scripted.messages import Prompt, Say, call, run_tool

RULE = re.compile(r'mentions "([^"\n]+)", answer ([^\n]+)\.$', re.MULTILINE)

SOLVED = re.compile(r"<case>\n(.*?)\n</case>\n<answer>(.*?)</answer>", re.DOTALL)


def is_asked(system: str) -> bool:
    """Return True if the prompt holds the rules that a team's own agent is given for cases."""
    return "Known answers:" in system or "answer for the case" in system


def mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"\b{re.escape(words)}\b", text, re.IGNORECASE))


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]+", text.lower()))


def answer(instructions: str, text: str, solved: Sequence[tuple[str, str]] = ()) -> str:
    """Follow the last rule that applies, or else the solved case that shares the most words."""
    applying = [label for words, label in RULE.findall(instructions) if mentions(text, words)]
    similar = sorted(solved, key=lambda case: len(words(case[0]) & words(text)))
    known = re.findall(r"Known answers:\n- (.*)", instructions)
    return str(["0", *known, *(label for _, label in similar), *applying][-1])


def respond(prompt: Prompt) -> Say:
    if not prompt.tools:
        # A team's own agent may put its instructions in the same message as the case.
        told, text = f"{prompt.system}\n{prompt.said[-1]}", prompt.said[-1]
        solved = [*SOLVED.findall(told), *zip(prompt.said, prompt.replies, strict=False)]
        return Say(answer(told, RULE.sub("", SOLVED.sub("", text)), solved))
    if "submit_action" in prompt.tools:
        text = prompt.said[0].partition("The case:")[2].rpartition("Model calls left")[0]
        return call(
            "submit_action", action=answer(prompt.system, text, SOLVED.findall(prompt.system))
        )
    if len(prompt.said) == 1:
        return run_tool("learn_rules.py", "Which words mark the cases that I got wrong?")
    return Say("I am done.")
