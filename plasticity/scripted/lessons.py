"""The scripted model's replies to the learners that ask in words: all but the reflector.

It reads only the prompt. Its one skill is to find words that mark the mistakes which it is shown.
"""

import re

from plasticity.scripted.cases import RULE, mentions
from plasticity.scripted.messages import Prompt, Say
from plasticity.scripted.tools import learn_rules

Case = tuple[str, str, bool]
NOTHING = "I find no rule in this."


def respond(prompt: Prompt) -> Say | None:
    """Return None if the question is not one of theirs."""
    question = prompt.said[-1]
    if "Reply with the lesson alone" in question:
        return Say(next(iter(learn_rules.rules_for(cases_in(question), least=1)), NOTHING))
    if "reply with the notes alone" in question:
        return Say("\n".join(f"- {rule}" for rule in revised_notes(question)))
    if "<playbook>" in question:
        return Say("\n".join(playbook_edits(question)) or NOTHING)
    if "Provide the new instructions within ``` blocks" in question:
        present = question.split("```")[1].strip()
        added = "".join(f"\n- {rule}" for rule in learn_rules.rules_for(cases_in(question)))
        return Say(f"```\n{present}{added}\n```")
    return None


def cases_in(question: str) -> list[Case]:
    cases = []
    for episode in re.findall(r"(?s)<episode>(.*?)</episode>", question):
        parts = dict(re.findall(r"(?s)<(\w+)>(.*?)</\1>", episode))
        is_wrong = parts.get("score") != "1"
        if label := parts.get("right_answer" if is_wrong else "answer"):
            cases.append((parts.get("input", ""), label, is_wrong))
    return cases


def is_refuted(text: str, cases: list[Case]) -> bool:
    """Return True if the text is a rule that leads to one of the mistakes."""
    if not (rule := RULE.search(text)):
        return False
    return any(
        wrong and mentions(case, rule[1]) and label != rule[2] for case, label, wrong in cases
    )


def revised_notes(question: str) -> list[str]:
    cases, present = cases_in(question), question.partition("<notes>")[2].partition("</notes>")[0]
    kept = [rule for rule in re.findall(r"(?m)^- (.*)", present) if not is_refuted(rule, cases)]
    return list(dict.fromkeys(kept + learn_rules.rules_for(cases)))


def playbook_edits(question: str) -> list[str]:
    cases, rules = cases_in(question), re.findall(r"(?m)^\[(\d+)\] (.*)", question)
    refuted = [f"DELETE {number}" for number, text in rules if is_refuted(text, cases)]
    return refuted + [f"ADD: {rule}" for rule in learn_rules.rules_for(cases)]
