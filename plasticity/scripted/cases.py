"""The scripted learner on cases. It follows and writes rules of one form, and no other."""

import re

from plasticity.scripted.messages import Prompt, Say, call, run_tool

RULE = re.compile(r'mentions "([^"\n]+)", answer ([^\n]+)\.$', re.MULTILINE)


def mentions(text: str, words: str) -> bool:
    return bool(re.search(rf"\b{re.escape(words)}\b", text, re.IGNORECASE))


def answer(instructions: str, text: str) -> str:
    """The last rule that applies wins."""
    applying = [label for words, label in RULE.findall(instructions) if mentions(text, words)]
    known = re.findall(r"Known answers:\n- (.*)", instructions)
    return str([*known, *applying][-1] if known or applying else "0")


def respond(prompt: Prompt) -> Say:
    if "submit_action" in prompt.tools:
        text = prompt.said[0].partition("The case:")[2].rpartition("Model calls left")[0]
        return call("submit_action", action=answer(prompt.system, text))
    if len(prompt.said) == 1:
        return run_tool("learn_rules.py", "Which words mark the cases that I got wrong?")
    return Say("I am done.")
