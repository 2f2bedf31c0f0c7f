"""Find the answer in a reply. Nothing here is given the label of the case that is graded."""

from dataclasses import dataclass
from itertools import takewhile

import regex

from plasticity.engines.cases import numbers
from plasticity.engines.cases.known_answers import CONDITION, JOINERS, KnownAnswers, Stress
from plasticity.engines.cases.statements import (
    SEARCHED_CHARACTERS,
    Statement,
    json_object,
    stated_object,
    statements,
    undecorated,
)
from plasticity.util.spreadsheet import as_text, column_name

ANSWER_KEYS = ("final_answer", "answer", "label", "choice", "category", "class", "intent", "result")
# What follows one of these is the reason for an answer, or a remark on it.
REASON = regex.compile(
    r",? (?:because|since|which|as it)\b| (?<=(?:\w\w|\d)\W{0,3}[.!]\W{0,3} )(?=\p{Lu})"
)
CONCLUSION = regex.compile(r"(?i)(?:\A|\n|\. )\W*(?:so|therefore|thus|hence)\b([^\n]*)\Z")
WITHDRAWAL = regex.compile(r"(?i)\W*(?:none|neither|not)\b")
FILLER = regex.compile(r"(?i)\b(?:the|final|answers?|is|so|or|and|either|maybe|option|boxed)\b")
CODE = regex.compile(r"[\n;\[]|(?<!\\text)\{")
BOLD = regex.compile(r"\*\*([^*\n]+)\*\*")
# A reply with no statement is searched for decoration only if it has at most this many words.
SHORT_REPLY_WORDS = 8
BRIEF_REPLY_WORDS = 60
LONGEST_NAME = 4
# A reply that declines or apologises names a label only in passing.
EXCUSE = regex.compile(r"(?i)\b(?:sorry|apologi[sz]e|must decline|none of (?:the above|these))\b")


@dataclass(frozen=True)
class Expected:
    """What the answers of a whole file look like."""

    known: KnownAnswers | None = None
    are_numbers: bool = False
    # The name of the label's column, which a reply in JSON may use as a key.
    column: str = ""


def find(reply: str, expected: Expected) -> str | None:
    """Return the answer that the reply settles on, or None if it has no answer of that kind."""
    if expected.known and (answer := expected.known.spelt(reply)):
        return answer
    if is_only_a_list(reply, expected):
        return None
    if (value := in_json(reply, expected)) is not None:
        return find(value, expected) if value else None
    stated = without_remarks(reply, expected)
    if not stated or not (stated[-1].is_marked or holds_an_answer(stated[-1], expected)):
        if not (stated and expected.known):
            return unstated(reply, expected)
        # "Answer: Legal" gives an unknown answer, but "The answer is based on ..." is a remark.
        last = stated[-1]
        is_a_remark = len(last.text.split()) > LONGEST_NAME and not WITHDRAWAL.match(last.text)
        earlier_text = reply[: last.start][-SEARCHED_CHARACTERS:] if is_a_remark else ""
        return expected.known.settled_on(earlier_text, least=Stress.ALONE)
    answer = in_statement(reply, stated[-1], expected)
    for earlier in (each for each in stated[-2:-1] if each.is_marked and stated[-1].is_marked):
        is_a_list = JOINERS.fullmatch(reply[earlier.end : stated[-1].start])
        if is_a_list and in_statement(reply, earlier, expected) not in (None, answer):
            return None
    return answer


def is_only_a_list(reply: str, expected: Expected) -> bool:
    """Return True if the reply names several answers, and has no words that choose among them."""
    if len(reply) > SEARCHED_CHARACTERS or not (expected.known or expected.are_numbers):
        return False
    named, rest = expected.known.apart(reply) if expected.known else numbers.apart(reply)
    return len(named) > 1 and not regex.search(r"[^\W\d_]|=", FILLER.sub("", rest))


def without_remarks(reply: str, expected: Expected) -> list[Statement]:
    """Drop sentences such as "The answer is in the required format" that follow the answer."""
    kept: list[Statement] = []
    for each in statements(reply):
        lead_in = reply[max(each.start - 200, 0) : each.start]
        if not kept or each.is_marked or WITHDRAWAL.match(each.text):
            kept.append(each)
        elif expected.known and regex.search(rf"(?i){CONDITION}\Z", lead_in):
            continue
        elif any(earlier.is_marked for earlier in kept):
            kept += [each] if begins_with_an_answer(each.text, expected) else []
        elif holds_an_answer(each, expected):
            kept.append(each)
    return kept


def begins_with_an_answer(text: str, expected: Expected) -> bool:
    if expected.known:
        return expected.known.begins(text)
    return expected.are_numbers and numbers.has_any(text.partition(" ")[0])


def in_json(reply: str, expected: Expected) -> str | None:
    """Return the answer in the reply's JSON object, unless a statement follows that object."""
    if not (text := stated_object(reply)) or statements(reply.rpartition(text)[2]):
        return None
    values = {column_name(key): as_text(v) for key, v in (json_object(text) or {}).items()}
    for key in (column_name(expected.column), *ANSWER_KEYS):
        if key in values:
            return values[key]
    if expected.known and (named := [v for v in values.values() if expected.known.spelt(v)]):
        return " or ".join(dict.fromkeys(named))
    return next(iter(values.values())) if len(values) == 1 else None


def holds_an_answer(statement: Statement, expected: Expected) -> bool:
    if expected.known:
        return expected.known.is_named_in(statement.text)
    return not expected.are_numbers or numbers.has_any(statement.text)


def in_statement(reply: str, statement: Statement, expected: Expected) -> str | None:
    text = statement.text
    if statement.is_marked and (statements(text) or stated_object(text)):
        return find(text, expected)
    if known := expected.known:
        following = filter(str.strip, reply[statement.end :].splitlines())
        listed = () if statement.is_marked else takewhile(known.begins, following)
        return known.settled_on("\n\n".join([text, *listed]), is_statement=True)
    first = REASON.split(text, maxsplit=1)[0]
    if expected.are_numbers:
        next_line = reply[statement.end :].lstrip().partition("\n")[0]
        if not statement.is_marked and is_a_number(next_line):
            return one_number(f"{text}\n{next_line}")
        return one_number(text, first, first.rpartition("=")[2], first.partition(" (")[0])
    return undecorated(text if statement.is_marked else first)


def unstated(reply: str, expected: Expected) -> str | None:
    """Find the answer in a reply that has no final statement."""
    reply = reply[-SEARCHED_CHARACTERS:]
    conclusion = "".join(CONCLUSION.findall(reply))
    if known := expected.known:
        # A long reply may mention a label in passing.
        is_brief = len(reply.split()) <= BRIEF_REPLY_WORDS and not EXCUSE.search(reply)
        least = Stress.MENTIONED if is_brief else Stress.PROMINENT
        return known.settled_on(reply, least=least) or known.settled_on(conclusion)
    lines = [line for line in reply.splitlines() if line.strip()] or [""]
    bold = BOLD.findall(lines[-1])
    if expected.are_numbers:
        alone = [line for line in lines if is_a_number(line)]
        at_an_end = [line for line in alone if line in (lines[0], lines[-1])]
        last = " ".join(alone) if at_an_end else ""
        return one_number(reply, last, " ".join(bold), conclusion.rpartition("=")[2])
    return undecorated(bold[0] if len(bold) == 1 else reply)


def for_own_scorer(reply: str) -> str:
    """Return what a pattern or a function grades. JSON, code and long text stay as they are."""
    if text := stated_object(reply):
        return text
    if stated := without_remarks(reply, Expected()):
        last = stated[-1]
        return tidied(last.text if last.is_marked else last.text.partition(", because")[0])
    return tidied(reply)


def tidied(text: str) -> str:
    is_short = len(text.split()) <= SHORT_REPLY_WORDS and not CODE.search(text)
    return undecorated(text) if is_short else text


def is_a_number(line: str) -> bool:
    return numbers.is_only_a_number(undecorated(line))


def one_number(*texts: str) -> str | None:
    """Return the number in the first of the texts that has exactly one."""
    return next(filter(None, map(numbers.as_written, texts)), None)
