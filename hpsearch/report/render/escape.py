"""Keeping users' text as text in LaTeX, Markdown and spreadsheets. Jinja does it for HTML."""

import re
import textwrap
from functools import lru_cache

import pandas as pd
from pylatexenc.latexencode import (
    RULE_DICT,
    RULE_REGEX,
    UnicodeToLatexConversionRule,
    UnicodeToLatexEncoder,
)

# After a line break, brackets and stars would be read as its arguments.
_OURS = {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar", "`": r"\textasciigrave"}
_OURS |= {'"': r"\texttt{\char34}"}
# pdfLaTeX's default fonts have nothing beyond these, and it would stop; a code keeps it compiling.
_SETTABLE = re.compile(
    "(?![«»ðÐþÞĄąĐđĘęĮįŉŊŋŲų])"
    "[ -~\xa1-\u017e\u0391-\u03a1\u03a3-\u03c9\u2013\u2014\u2018\u2019\u201c\u201d\u2212\u221e]"
)
_WIDEST_INTERVAL = len("0.7850, 0.7886]")
_encoder = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_DICT, {ord(key): _OURS[key] for key in _OURS}),
        UnicodeToLatexConversionRule(RULE_REGEX, [(re.compile("-(?=-)"), "-{}")]),
        "defaults",
    ]
)


@lru_cache(maxsize=4096)
def latex(text: str) -> str:
    text = re.sub(r"(?<![\w-])-(?=\d)", "\N{MINUS SIGN}", " ".join(text.split()))
    settable = "".join(c if _SETTABLE.match(c) else f"[U+{ord(c):04X}]" for c in text)
    return str(_encoder.unicode_to_latex(settable))


def breakable_latex(text: str) -> str:
    """Escape text for a narrow column. A long name may break after punctuation, or anywhere."""

    def word(whole: str) -> str:
        # LaTeX hyphenates an ordinary word by itself.
        long = len(whole) > 14 and not re.fullmatch(r"\W?[A-Za-z][a-z-]{1,18}\W{0,2}", whole)
        pieces = re.findall(r".{1,14}?(?:[-_:=/,]+|$)|.{1,8}", whole) if long else [whole]
        return r"\allowbreak{}".join(map(latex, pieces))

    return " ".join(map(word, text.split()))


def command_latex(command: str) -> str:
    """Escape a command for typewriter type, so that it can be copied and can break at commas."""
    text = latex(command).replace(",", r",\allowbreak{}")
    return text.replace("'", r"\textquotesingle{}").replace(r"\_", r"\char95{}")


def stacked_heading(text: str) -> str:
    """Escape a narrow column's heading, with its words on several lines."""
    return r" \\ ".join(map(latex, textwrap.wrap(text, 11, max_lines=4, placeholder="...")))


def stacked_cell(text: str, bold: bool) -> str:
    """Escape a narrow cell, with its value above its interval."""
    value, bracket, interval = text.partition(" [")
    lines = [rf"\textbf{{{latex(value)}}}" if bold else latex(value)]
    if bracket:
        gap = r" \\ " if len(interval) > _WIDEST_INTERVAL else r"\,"
        lines.append(gap.join(map(latex, f"[{interval}".split())))
    return r" \\ ".join(lines)


def markdown(text: str) -> str:
    text = re.sub(r"[\\`*_<>|$~&#]|\](?=[(\[:])", r"\\\g<0>", " ".join(text.split()))
    # At the start of a line, these would begin a list.
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+] ))", r"\1\\", text)


def markdown_link(text: str, target: str) -> str:
    inside = markdown(text).replace("[", r"\[").replace("]", "&#93;")
    return f"[{inside}]({target})"


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip()}\n{fence}"


def for_spreadsheet(frame: pd.DataFrame) -> pd.DataFrame:
    """Put a quote before text that a spreadsheet would run as a formula. Numbers stay numbers."""
    safe = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        text = frame[name].astype("string")
        signed = text.str.match(r"\s*[-=+@]|[\t\r]", na=False)
        if signed.any():
            text = text.mask(signed & pd.to_numeric(text, errors="coerce").isna(), "'" + text)
        safe[name] = text
    return safe
