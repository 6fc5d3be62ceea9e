"""Typed mathematics as tokens. Nothing typed is ever evaluated as Python."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from zerogap.errors import InputError
from zerogap.programs.symbolic.names import GREEK, SPELLED, SUBSCRIPTS, SUPERSCRIPTS, is_greek

FUNCTIONS = frozenset({"exp", "log", "ln", "sqrt", "abs", "max", "min", "sum", "diag", "inv", "norm", "cosh"})
RELATIONS = frozenset({"<=", ">=", "=", "<", ">"})

# fmt: off
_SPELLINGS = {
    "≤": "<=", "⩽": "<=", "≦": "<=", "⪯": "<=", "=<": "<=", "≥": ">=", "⩾": ">=", "≧": ">=", "⪰": ">=",
    "=>": ">=", "≻": ">", "==": "=", "**": "^", "−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "@": "*",
    "ᵀ": "'", "′": "'", "’": "'", "^⊤": "'", "⊤": "'", "‖": "||", "∞": " inf ", "∈": " in ", "ℝ": " R ",
    "√": " sqrt ", "µ": "μ", "\ufeff": "", "\r": "",
}
# fmt: on
_DIGITS = str.maketrans(SUBSCRIPTS + SUPERSCRIPTS + "⁻", "0123456789" * 2 + "-")
_LETTER = rf"[^\W\d_{''.join(SPELLED)}]"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<name>[{"".join(SPELLED)}][0-9]*(?:_(?:{_LETTER}|[0-9])+)*|{_LETTER}(?:{_LETTER}|[0-9_])*)
    | (?P<symbol><=|>=|\|\||[-+*/^'=<>()\[\]{{}}|,;:_\n])
    | (?P<space>\s)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    attached: bool = False  # no space before it


def tokenize(text: str) -> list[Token]:
    tokens, at, attached = [], 0, False
    while at < len(text):
        match = _TOKEN.match(text, at)
        if match is None:
            raise InputError(f"cannot read {text[at]!r} in {text.strip()!r}")
        if match.lastgroup != "space":
            word = match[0]
            tokens.append(Token(str(match.lastgroup), SPELLED.get(word[0], word[0]) + word[1:], attached))
        at, attached = match.end(), match.lastgroup != "space"
    return tokens


def normalize(text: str) -> str:
    """One spelling for each operator, with comments dropped and x1, ..., x4 written out."""
    text = re.sub(r"#.*", "", text)
    for spelling, plain in _SPELLINGS.items():
        text = text.replace(spelling, plain)
    text = re.sub(
        "[¼-¾⅐-⅞]", lambda m: f"({Fraction(unicodedata.numeric(m[0])).limit_denominator(10)})", text
    )
    text = re.sub(f"[{SUBSCRIPTS}]+", lambda m: f"_{m[0].translate(_DIGITS)} ", text)
    text = re.sub(f"⁻?[{SUPERSCRIPTS}]+", lambda m: f"^{m[0].translate(_DIGITS)} ", text)
    text = re.sub(r"\^\{T\}|\^T|(?<=[\w)])\.T\b", "'", text)
    text = re.sub(r"(?<=\w)_\{(\w+)\}|(?<=[^\W\d])\[([0-9]+)\]", _subscript, text)
    text = re.sub(r"\b([^\W\d]+)([0-9]{1,3})\s*,\s*(?:\.\.\.|…)\s*,\s*\1([0-9]{1,3})\b", _listed, text)
    if match := re.search(r"\b[0-9]+,[0-9]{3}(?![0-9])", text):
        raise InputError(
            f"{match[0]!r} is ambiguous: write numbers without commas, and a space after each comma"
        )
    if "\\" in text:
        raise InputError("LaTeX commands are not read: type plain text, such as 1/2 x^2 and <=")
    if re.search(r"\bsum_|\bfor\s*(all|each|every|[ijk]\b)|[∀∑]", text):
        raise InputError(
            "indexed sums and 'for all' are not read: use vectors, such as sum(x), c'x and Ax <= b"
        )
    return re.sub(r"\.[ \t]*$", "", text.strip())


def _subscript(match: re.Match[str]) -> str:
    return f"_{match[1] or match[2]}"


def _listed(match: re.Match[str]) -> str:
    return ", ".join(f"{match[1]}{index}" for index in range(int(match[2]), int(match[3]) + 1))


def split_products(
    clauses: list[list[Token]], declared: set[str], by_letter: bool, has_vectors: bool
) -> list[list[Token]]:
    """Read `xy` as x·y where x and y are names of their own, or always if `by_letter`."""
    seen = {token.text for clause in clauses for token in clause if token.kind == "name"}
    known = (seen | declared) - FUNCTIONS
    _refuse_ambiguous(clauses, known, declared)
    pieces = {}
    for name in sorted(seen - declared - FUNCTIONS):
        is_times_ones = has_vectors and name.endswith("1") and name[:-1] in known
        pieces[name] = [name[:-1], "1"] if is_times_ones else _pieces(name, known, by_letter)
        short = re.fullmatch("([a-z]{1,2})([a-z][_0-9]*)" if by_letter else "([a-z])([a-z][_0-9]*)", name)
        if pieces[name] == [name] and short and short[2] in known and not is_greek(name):
            raise InputError(
                f"{name} could be one name or the product {short[1]}*{short[2]}: write the *, or list the "
                "variables after 'over' and the parameters after 'given'"
            )
    return [
        [
            Token("number" if piece == "1" else token.kind, piece, token.attached or at > 0)
            for token in clause
            for at, piece in enumerate(pieces.get(token.text, [token.text]))
        ]
        for clause in clauses
    ]


def _refuse_ambiguous(clauses: list[list[Token]], known: set[str], declared: set[str]) -> None:
    for token in (token for clause in clauses for token in clause if token.kind == "number"):
        if (match := re.search(r"[eE]\d*", token.text)) and match[0] in known:
            raise InputError(
                f"{token.text} could be a number or a product with {match[0]}: write a * or a space"
            )
    for name, bracket in (pair for clause in clauses for pair in pairwise(clause)):
        is_call = bracket.text == "(" and bracket.attached and re.match("[a-zA-Z]{3}", name.text)
        if is_call and not (
            name.text.endswith(tuple(FUNCTIONS)) or is_greek(name.text) or name.text in declared
        ):
            raise InputError(f"{name.text} is not among the functions {', '.join(sorted(FUNCTIONS))}")
    if twins := sorted(name for name in known if "_" in name and name.replace("_", "") in known):
        raise InputError(f"both {twins[0]} and {twins[0].replace('_', '')} appear: use one spelling")


def _pieces(name: str, known: set[str], by_letter: bool) -> list[str]:
    if name == "inf" or is_greek(name):
        return [name]
    units = (known - {name}) | FUNCTIONS
    attempts = ["|".join(sorted(units, key=len, reverse=True))]
    if by_letter:
        # A run of three small letters is a word, unless a Greek letter or a function is spelled in it.
        spelled = "|".join(sorted([*GREEK, *FUNCTIONS], key=len, reverse=True))
        if not re.search("[a-z]{3}", re.sub(spelled, " ", name)):
            attempts.append(rf"(?:{spelled}|[^\W\d_])(?:_\w+|[0-9]*)")
    for pattern in attempts:
        parts = re.findall(f"(?:{pattern})(?![0-9_])", name)
        if "".join(parts) == name and {"log", "ln", "sqrt"}.issuperset(FUNCTIONS.intersection(parts[:-1])):
            return parts
    return [name]
