"""Find the one number in an answer, however people and models write it."""

import math
import re
import unicodedata
from collections.abc import Collection

from plasticity.util import spreadsheet

SCALES = {
    word: scale
    for scale, words in {
        12: "dozen",
        1e2: "hundred",
        1e3: "thousand tausend tsd mil mille тыс тысяч тысяча тысячи ألف آلاف هزار हज़ार हजार",
        1e5: "lakh lakhs lac लाख",
        1e6: "million millions millionen millones millón milhão milhões milioni mio mn млн"
        " миллион миллиона миллионов مليون ملايين میلیون",
        1e7: "crore crores करोड़",
        1e9: "billion billions bn milliard milliards milliarde milliarden mrd млрд миллиард"
        " миллиарда миллиардов مليار",
        1e12: "trillion trillions tn",
    }.items()
    for word in words.split()
}
# These multiply only if they touch the digits. With a space, 300 K is a temperature.
SUFFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
# Chinese, Japanese and Korean write 120,000,000 as 1億2000万.
MYRIADS = {"兆조": 1e12, "億亿억": 1e8, "万萬만": 1e4, "千천": 1e3, "百백": 1e2, "十십": 10}
MYRIAD_NUMBER = re.compile(
    rf"(?<![\d.])(?:\d[\d.,]* ?[{''.join(MYRIADS)}]+(?: (?=\d))?)+(?:\d[\d,]*)?"
)
SCALE = rf"(?:{'|'.join(sorted(SCALES, key=len, reverse=True))})(?![a-zа-я])"
# Digits that follow a letter, as in CO2 or m^2, are part of a word.
NUMBER = re.compile(
    r"(?<![A-Za-z\d^])(?P<sign>-?)"
    r"(?:(?:(?P<whole>\d+) )?(?P<top>\d+) ?/ ?(?P<bottom>\d+)"
    r"|(?P<digits>[1-9]\d{0,2}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?|\.?\d(?:[\d,.]*\d)?)"
    r"(?:(?:e| ?[x×*] ?10\^)(?P<power>[-+]?\d{1,3}))?)"
    rf"(?:(?P<suffix>(?-i:[kKMB]))(?![a-z])|(?P<scales>(?: ?{SCALE})+))?",
    re.IGNORECASE,
)
# The first form that fits decides, so 1,250 is read as English writes it. No answer gets two tries.
FORMS = (
    (re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?"), "."),
    (re.compile(r"(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"), ","),
)
LONGEST_ANSWER = 2000
QUANTITY = re.compile(r"-?[$€£]?(0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3}){1,4})(\.\d+)?%?")
MOSTLY = 0.9


def simplified(text: str) -> str:
    """Write the text's numbers with ASCII digits and marks, and without LaTeX or currencies."""
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2", text).replace("{,}", ",")
    text = re.sub(r"\\(times|cdot)", "×", re.sub(r"\^\{([-+]?\d+)\}", r"^\1", text))
    text = re.sub(r"[¼-¾⅐-⅞]", lambda found: f" {unicodedata.normalize('NFKC', found[0])}", text)
    text = re.sub(
        r"⁻?[⁰¹²³⁴-⁹]+", lambda found: f"^{unicodedata.normalize('NFKC', found[0])}", text
    )
    text = re.sub(r"(?![0-9])\d", lambda digit: str(unicodedata.decimal(digit[0])), text)
    # In a sum of money, m means millions and not metres.
    text = re.sub(r"([$€£][\d.,]+)m\b", r"\1M", text)
    text = re.sub(r"[$€£¥₹]|USD|EUR|GBP", "", re.sub(r"[^\S\n]+", " ", text))
    text = text.translate(str.maketrans("−–－’⁄٫٬．", "---'/.,."))
    text = MYRIAD_NUMBER.sub(lambda found: spreadsheet.as_text(myriads(found[0])), text)
    return re.sub(r"- (?=\d+/)", "-", text)


def myriads(text: str) -> float:
    """Read a number such as 3万5千, by splitting it at its largest multiplier."""
    for marks, scale in MYRIADS.items():
        high, *low = re.split(f"[{marks}]", text, maxsplit=1)
        if low:
            return round((myriads(high) if high else 1) * scale + myriads(low[0]), 6)
    return spreadsheet.number(text) if text.strip() else 0


def found_in(text: str) -> list[re.Match[str]]:
    return list(NUMBER.finditer(simplified(text))) if len(text) <= LONGEST_ANSWER else []


def apart(text: str) -> tuple[set[str], str]:
    """Return the numbers that the text holds, and the rest of it."""
    text = re.sub(r" / ", " , ", simplified(text))
    return {found[0] for found in NUMBER.finditer(text)}, NUMBER.sub(" ", text)


def has_any(text: str) -> bool:
    return bool(found_in(text))


def is_only_a_number(text: str) -> bool:
    return len(text) <= LONGEST_ANSWER and bool(NUMBER.fullmatch(simplified(text).strip(" %")))


def as_written(text: str) -> str | None:
    """Return the text's number without the words around it, if it has exactly one."""
    found = found_in(text)
    # The 2 of 2π or of the square root of 2 is not the value of the whole.
    is_a_formula = re.search(r"\\(sqrt|pi|frac)|[√π]", simplified(text)) if found else None
    return found[0][0] if len(found) == 1 and not is_a_formula else None


def in_answer(answer: str) -> float:
    """Return the answer's number, or NaN unless it has exactly one."""
    if len(found := found_in(answer)) != 1:
        return math.nan
    parts = found[0]
    if parts["top"]:
        bottom = float(parts["bottom"]) or math.nan
        value = float(parts["whole"] or 0) + float(parts["top"]) / bottom
    else:
        digits = re.sub("[ ']", "", parts["digits"])
        # After spaces between the thousands, any other mark is the decimal one.
        forms = FORMS[::-1] if digits != parts["digits"] and "," in digits else FORMS
        marks = [mark for form, mark in forms if form.fullmatch(digits)]
        if not marks:
            return math.nan
        value = spreadsheet.number(digits, marks[0]) * float(f"1e{parts['power'] or 0}")
    words = re.findall(SCALE, (parts["scales"] or "").lower())
    scale = math.prod(SCALES[word] for word in words) * SUFFIXES.get(parts["suffix"], 1)
    return (-value if parts["sign"] else value) * scale


def in_cell(cell: str, mark: str) -> float:
    """Read a cell whose column has that decimal mark. It may hold a fraction or a multiplier."""
    value = spreadsheet.number(cell, mark)
    return in_answer(cell) if math.isnan(value) and is_only_a_number(cell) else value


def is_a_quantity(label: str) -> bool:
    """Return True for a number whose spelling does not matter, unlike that of the code 007."""
    return bool(QUANTITY.fullmatch(label))


def are_quantities(labels: Collection[str]) -> bool:
    """Return True if nearly all the labels are such numbers."""
    quantities = list(filter(is_a_quantity, labels))
    # Versions such as 1.1 and 1.10 are different answers, and 8 and 8.0 are not.
    spellings = {re.sub(r"\.0$|[,$€£]", "", label) for label in quantities}
    are_distinct = len(set(map(in_answer, spellings))) == len(spellings)
    return are_distinct and len(quantities) >= MOSTLY * len(labels)
