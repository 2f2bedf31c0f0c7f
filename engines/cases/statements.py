"""Find the final statement in a reply, such as "The answer is (B)", and remove its decoration."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import regex

# A final statement is looked for in this many of the reply's last characters.
SEARCHED_CHARACTERS = 20_000
MOST_LAYERS, LONGEST_DECORATED = 12, 2000

ANSWER_WORDS = (
    r"answer|antwort|réponse|respuesta|resposta|risposta|antwoord|ответ|उत्तर|الإجابة|الجواب|정답"
)
COLON = r"[*_\"]{0,4} ?[:：]"
PROSE = regex.compile(
    rf"\b_{{0,3}}(?:{ANSWER_WORDS})(?: finale?)?{COLON}"
    r"|\banswer(?: to (?:the|this|your) \w+)?[*_]* (?:is|would be|must be|should be)\b[*_]*:?"
    r"|\b(?:die antwort (?:ist|lautet)|la réponse est|la respuesta es|a resposta é)\b:?"
    r"|\b(?:correct|best|right) (?:option|choice) is\b:?"
    r"|^[#*_ ]{0,12}(?:final )?answer[*_ ]*$"
    r"|(?:答案|答え|回答|正解)(?:[是为為は][:：]?|[:：])|정답은",
    regex.IGNORECASE | regex.MULTILINE,
)
# Text whose braces are balanced, and nested up to four deep.
IN_BRACES = r"(?:[^{}]++|\{" * 4 + r"[^{}]*+" + r"\})*+" * 4
MARKED = regex.compile(
    r"<(?P<tag>(?:final_)?answer)>(?P<text>(?:(?!<(?:final_)?answer>).)*?)</(?P=tag)>"
    # A stop sequence may have removed the closing tag.
    r"|(?<=^|: ?)<answer>(?P<text>\s*[^<\n]*)\s*\Z"
    r"|\\(?:boxed|fbox) ?\{(?P<text>" + IN_BRACES + r")\}"
    # Markdown headings begin in the same way, so only a number may be followed by more lines.
    r"|(?<!#)#### *+(?:(?P<text>[-$]*\d[\d,./]*\d|-?\d) *$|(?!step|case)(?P<text>[^\n:#]+)\s*\Z)",
    regex.IGNORECASE | regex.DOTALL | regex.MULTILINE,
)
# What is stated follows on the same line or the next, or fills a code fence or a LaTeX display.
NEXT_LINE = regex.compile(
    r"[\s*_]*?(```.*?```|\\\[.*?\\\]|\$\$.*?\$\$|[*_]*[^\s*_][^\n]*)", regex.DOTALL
)
NUMBERED_STEP = regex.compile(r"[ *_]*\n\s*1[.)] +\S")
FENCE = regex.compile(r"```[\w-]*[^\S\n]*\n?(.*?)```", regex.DOTALL)

CLOSING_MARKS = r"[\p{Terminal_Punctuation}…]"
# Each pattern's group is what remains when one layer of decoration is removed.
LAYERS = [
    regex.compile(pattern, regex.DOTALL)
    for pattern in (
        rf"[¿¡]?(.+){CLOSING_MARKS}",
        r"(.*\w\W{0,3}) [\p{Emoji_Presentation}✔✓]+\ufe0f?",
        r"```[\w-]*\n(.+)```",
        r"(?:[*`]++|_++(?=.*_\Z))(.*[^*_`])[*_`]*",
        r"(.*[^*`])[*`]{2,}",
        r"\$(.+)\$|\\[(\[](.+)\\[)\]]",
        r"\\(?:text|textbf|mathrm|mathbf)\{(.+)\}",
        r"\p{Quotation_Mark}(\P{Quotation_Mark}+(?:['’]\w\P{Quotation_Mark}*)*)\p{Quotation_Mark}",
        # The brackets of (1, 2) and of f(x) mean something, so they stay.
        r"\p{Ps}(?=.*\w)([^\p{Ps}\p{Pe},]+)\p{Pe}",
        r"(?:[-•>]|#+) +([^\n]*\w[^\n]*)",
    )
]


@dataclass(frozen=True)
class Statement:
    start: int
    end: int
    text: str
    # Tags and boxes show where the answer ends. In prose, a reason may follow it.
    is_marked: bool


def statements(reply: str) -> list[Statement]:
    """Return the places where the reply states an answer, in order."""
    first = max(len(reply) - SEARCHED_CHARACTERS, 0)
    found = [
        Statement(each.start(), each.end(), each["text"].strip(), is_marked=True)
        for each in MARKED.finditer(reply, first)
        if each["text"].strip()
    ]
    marked = list(found)
    for each in PROSE.finditer(reply, first):
        line = NEXT_LINE.match(reply, each.end())
        # Words that only lead up to a marked answer, or to another such phrase, state nothing.
        if not line or any(m.start < line.end() and each.start() < m.end for m in marked):
            continue
        if NUMBERED_STEP.match(reply, each.end()):
            continue
        end = (
            later.start()
            if (later := PROSE.search(reply, line.start(1), line.end()))
            else line.end()
        )
        if text := regex.sub(r"(?i)\b(?:the|my|final) *$", "", reply[line.start(1) : end]).strip():
            found.append(Statement(each.start(), end, text, is_marked=False))
    return sorted(found, key=lambda statement: statement.start)


def layers(text: str) -> Iterator[str]:
    """Yield the text, and then what remains as each layer of decoration is removed."""
    text = text.strip().replace("\\_", "_")
    for _ in range(MOST_LAYERS):
        yield text
        if len(text) > LONGEST_DECORATED:
            return
        inner = next(filter(None, (layer.fullmatch(text) for layer in LAYERS)), None)
        if not (inner and (text := next(filter(None, inner.groups())).strip())):
            return


def undecorated(text: str) -> str:
    *_, innermost = layers(text)
    return innermost


def json_object(text: str) -> dict[str, Any] | None:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def stated_object(reply: str) -> str | None:
    """Return the JSON object that is the whole reply, or else the last one in a code fence."""
    texts = [reply, *reversed(FENCE.findall(reply[-SEARCHED_CHARACTERS:]))]
    return next((text.strip() for text in texts if json_object(text) is not None), None)
