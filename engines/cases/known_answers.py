"""Say which of a fixed set of answers a text settles on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import regex

from plasticity.engines.cases.cleaning import plain
from plasticity.engines.cases.statements import layers, undecorated

# These are also ordinary words, so in the middle of a sentence they name nothing.
EVERYDAY_WORDS = {"yes", "no", "true", "false", "none", "other", "not", "unknown", "ok", "maybe"}
# In these scripts, no space marks where a word ends.
WORD = r"[[\p{L}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
OPEN, CLOSE = r"[*_`$\p{Ps}\p{Quotation_Mark}]", r"[*_`$\p{Pe}\p{Quotation_Mark}]"
OR = r"\b(?:or|oder|ou|или)\b|或者?|または"
JOINERS = regex.compile(
    rf"(?i)(?:\W|_|\d+[.)]|{OR}|\b(?:and|maybe|possibly|option)\b|[和与]){{0,40}}+"
)
NEGATION = r"\b(?:not|no|never|neither|nor|cannot|unable|unlike|rather than|instead of|ruled? out"
NEGATION += r"|nicht|keine?|pas|não|не)\b|n['’]t\b|不是|不属于"
CLAUSE = r"(?:(?!\b(?:but|so|because)\b)[^,;.!?\n，。])*"
# A denial ends at a colon, as in "cannot log in: Accounts", unless it is the heading itself.
DENIAL = rf"(?:{NEGATION})(?:(?![^:]*: ){CLAUSE}|(?: appl\w+)?\W*:{CLAUSE})"
CONDITION = r"\b(?:if|unless|otherwise|in case)\b[^.!?\n]*"
DECISION = (
    r"(?:\b(?:team|queue|department|category|label|class|classification|intent|decision|verdict"
    r"|correction|route to)[*_]*:"
    r"|\b(?:(?:rout|classif|categori[sz]|label|assign)\w*|send|sent|belongs|go(?:es)?)"
    r"(?: it| this(?: \w+)?)? (?:to|as)(?: the)?"
    r"|<(?:team|category|label|class|intent)>) *"
)


class Stress(IntEnum):
    """How clearly a text offers an answer."""

    NONE = 0
    MENTIONED = 1
    # It is in bold, or it begins a statement or a choice.
    PROMINENT = 2
    # It is a line or a sentence by itself.
    ALONE = 3
    # It follows words such as "Team:" or "should be routed to".
    DECIDED = 4


@dataclass(frozen=True)
class Mention:
    answer: str
    start: int
    end: int
    stress: Stress


class KnownAnswers:
    def __init__(
        self, names: Mapping[str, str], keeps_case: bool, texts: Mapping[str, str] | None = None
    ) -> None:
        """Each mapping leads from a way of writing an answer to that answer.

        `texts` are those of lettered choices. They count only where no letter is given.
        """
        self._keeps_case = keeps_case
        self._by_text = KnownAnswers(texts, keeps_case) if texts else None
        # An exact spelling is added last, so that it wins over a looser one of another answer.
        self._answers = {self._loose(undecorated(name)): a for name, a in names.items()}
        self._answers |= {plain(name, keeps_case): a for name, a in names.items()}
        words = {w for w in map(undecorated, names) if regex.search(r"\w", w) and len(w) < 200}
        forms = "|".join(
            regex.sub(r"(?<=\w)(?:\\?[ _-])+(?=\w)", r"(?:\\\\?[ _-])", regex.escape(word))
            for word in sorted(words, key=lambda word: (-len(word), word))
        )
        self._pattern = regex.compile(
            rf"(?<!{WORD}[-_'’]?)(?:{forms or '(?!)'})(?![-_'’]?{WORD}|[+#])",
            regex.VERSION1 | (0 if keeps_case else regex.IGNORECASE),
        )

    def spelt(self, text: str) -> str | None:
        """Return the answer that the text is, apart from its decoration."""
        spellings = (
            key
            for layer in layers(text)
            for key in (plain(layer, self._keeps_case), self._loose(layer))
        )
        found = next((self._answers[key] for key in spellings if key in self._answers), None)
        return found or (self._by_text.spelt(text) if self._by_text else None)

    def is_named_in(self, text: str) -> bool:
        is_named = bool(self.spelt(text)) or any(m.stress for m in self._mentions(text, True))
        return is_named or bool(self._by_text and self._by_text.is_named_in(text))

    def apart(self, text: str) -> tuple[set[str], str]:
        """Return the answers that the text holds, and the rest of it."""
        return set(filter(None, map(self.spelt, self._pattern.findall(text)))), self._pattern.sub(
            " ", text
        )

    def begins(self, line: str) -> bool:
        first = next(self._mentions(line, True), None)
        return bool(first and first.stress and JOINERS.fullmatch(line[: first.start]))

    def settled_on(
        self, text: str, is_statement: bool = False, least: Stress = Stress.MENTIONED
    ) -> str | None:
        """Return the one answer that the text offers most clearly, unless it is part of a list."""
        if answer := self.spelt(text):
            return answer
        mentions = list(self._mentions(text, is_statement))
        strongest = max((mention.stress for mention in mentions), default=Stress.NONE)
        if not strongest and self._by_text:
            return self._by_text.settled_on(text, is_statement, least)
        offered = {mention for mention in mentions if mention.stress == strongest}
        if strongest < least or len({mention.answer for mention in offered}) > 1:
            return None
        for first, second in pairwise(mentions):
            if first.answer != second.answer and are_listed(text[first.end : second.start]):
                offered -= {first, second}
        return next((m.answer for m in offered if not is_one_of_two(text, m)), None)

    def _loose(self, text: str) -> str:
        """Return a spelling in which card_arrival and "card arrival" are the same."""
        return plain(regex.sub(r"(?<=\p{L})\\?[_-](?=\p{L})", "", text), self._keeps_case)

    def _mentions(self, text: str, is_statement: bool) -> Iterator[Mention]:
        for found in self._pattern.finditer(text):
            if answer := self.spelt(found[0]):
                start, end = found.span()
                before, after = text[max(start - 200, 0) : start], text[end : end + 200]
                yield Mention(answer, start, end, stress_of(found[0], before, after, is_statement))


def stress_of(word: str, before: str, after: str, is_statement: bool) -> Stress:
    def follows(pattern: str) -> bool:
        return bool(regex.search(rf"(?ri)(?:{pattern})\Z", before))

    def precedes(pattern: str) -> bool:
        return bool(regex.match(rf"(?i){pattern}", after))

    is_denied = follows(DENIAL) or precedes(
        rf"{CLOSE}* (?:is|was|does|would|can) ?(?:not|n?['’]t|wrong|incorrect|ruled out"
        rf"|(?:considered and )?rejected)\b|{CLAUSE}[?？]"
    )
    if is_denied:
        return Stress.NONE
    is_a_word = len(word) > 1 and word.casefold() not in EVERYDAY_WORDS
    if is_a_word and follows(rf"{DECISION}(?: |{OPEN})*") and not follows(CONDITION):
        is_whole = precedes(rf"{CLOSE}*(?: team| queue| department)?{CLOSE}* *(?:[.,!<(\n]|\Z)")
        if is_whole and not precedes(r"[^.!?\n]*\b(?:if|unless)\b"):
            return Stress.DECIDED
    begins_sentence = follows(
        rf"(?:\A|\n|[.!?:] |[。：]|\b(?:so|therefore|thus|hence),? )(?:[\s#>•-]|{OPEN})*"
    )
    is_letter = len(word) == 1 and word.isascii()
    # After a letter, a full stop may only introduce that choice's text.
    ends_sentence = precedes(rf"{CLOSE}*[.!。！]?{CLOSE}*\.? *(?:\n|\Z)") or (
        not is_letter and precedes(rf"{CLOSE}*(?:[.!]{CLOSE}* |[。！])")
    )
    if begins_sentence and ends_sentence:
        return Stress.ALONE
    is_first = is_statement and not regex.search(r"\w", regex.sub(r"(?i)option|choice", "", before))
    is_bold = follows(rf"\*\*{OPEN}*") and precedes(rf"{CLOSE}*\.?\*\*")
    if is_letter and word.islower() and not is_first:
        return Stress.NONE
    if is_letter or word.casefold() in EVERYDAY_WORDS:
        is_set_off = precedes(rf"{CLOSE}*(?:[.,:;!)）]| +(?:[-–—(]|because|since|as\b)|\Z)")
        if is_bold or ((is_first or begins_sentence) and is_set_off):
            return Stress.PROMINENT
        is_named = follows(r"(?<!\w)[(（]|\b(?:option|choice) ") or is_first
        is_an_article = word in ("A", "a", "I") and precedes(r" \p{Ll}")
        return Stress.MENTIONED if is_letter and is_named and not is_an_article else Stress.NONE
    heads_a_line = begins_sentence and precedes(rf"{CLOSE}*(?::| [-–—(])")
    return Stress.PROMINENT if is_bold or is_first or heads_a_line else Stress.MENTIONED


def are_listed(between: str) -> bool:
    """Return True if two answers with this text between them are alternatives."""
    if regex.search(rf"(?i)\A[^.\n]*(?:{OR})\W*\Z", between):
        return True
    return bool(JOINERS.fullmatch(between)) and not regex.search(r"[.!。]\W*\s|\n\s*\n", between)


def is_one_of_two(text: str, mention: Mention) -> bool:
    """Return True for "X or Y", even if Y is no known answer."""
    before, after = text[max(mention.start - 20, 0) : mention.start], text[mention.end :]
    return bool(
        regex.search(rf"(?i)(?:{OR}) *{OPEN}*\Z", before)
        or regex.match(rf"(?i){CLOSE}*,? *(?:{OR})", after)
    )
