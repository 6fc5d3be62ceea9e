"""A typed problem cut into its clauses.

min OBJECTIVE  [s.t. CONSTRAINTS]  [over VARIABLES]  [given PARAMETERS AND WHAT IS KNOWN OF THEM]
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from zerogap.errors import InputError
from zerogap.programs.symbolic.grammar import Comparison, Node, quoted, read_comparisons, read_expression
from zerogap.programs.symbolic.tokens import RELATIONS, Token, normalize, split_products, tokenize

_SENSE = re.compile(r"(min|max)(?:imi[sz]e|imum)?(?:_\{([^}]*)\}|_(\w+)|\b\.?)\s*:?", re.IGNORECASE)
_KEYWORD = re.compile(
    r"\b(?:(subject\s+to|such\s+that|s\.\s?t\b\.?|st\b\.?|s/t\b|with\b|where\b)|(over\b)|(given\b))\s*:?",
    re.IGNORECASE,
)
_OBJECTIVE_NAME = re.compile(r"^\s*\w+\s*(?:\([\w\s,]*\))?\s*(?::=|=|:)")
_TWO_OR_FOUR_BOUNDS = re.compile(
    r"[,;\n]\s*-?[\d./]+\s*<=\s*([^\W\d]\w*)\s*,(?:\s*\w+\s*,)*\s*([^\W\d]\w*)\s*<=\s*[-\w./]+(?![-\w./]|\s*<)"
)
_PHRASES = {
    r"(?:is |are )?(?:free|unrestricted(?: in sign)?|unconstrained|urs|real)": "in free",
    r"(?:is |are )?scalars?": "in R",
    r"(?:is |are )?(?:symmetric )?(?:positive[ -]semi-?definite|psd)": "in psd",
    r"(?:is |are )?(?:symmetric )?(?:positive[ -]definite|s?pd)": "in pd",
    r"(?:is |are )?symmetric": "in symmetric",
    r"(?:is |are )?non-?negative": ">= 0",
    r"(?:is |are )?non-?positive": "<= 0",
    r"(?:is |are )?positive": "> 0",
    r"(?<=\w)\s+and": ",",
    r"and": "",
}


@dataclass
class Clauses:
    maximize: bool
    objective: Node
    has_vectors: bool
    constraints: list[Comparison] = field(default_factory=list)
    givens: list[Comparison] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    parameters: list[str] = field(default_factory=list)
    sizes: dict[str, tuple[str, str]] = field(default_factory=dict)
    properties: list[tuple[Node, str]] = field(default_factory=list)


def read_clauses(text: str, known: set[str], has_vectors: bool) -> Clauses:
    """`known` names are never read as products."""
    text = re.sub(r"^(\s*(?:min|max)\w*?)_\{([^}]*)\}", r"\1_{ \2 }", text, flags=re.IGNORECASE)
    text = normalize(text)
    sense = _SENSE.match(text)
    if sense is None:
        raise InputError("a problem starts with min or max, as in 'min x^2 + y^2 s.t. x + y >= 1'")
    if re.search(r"\b(integers?|int|binary)\b|\bin\s*(\{|Z\b|N\b)|ℤ", text, re.IGNORECASE):
        raise InputError(
            "the problem has integer variables. For its continuous relaxation, give their bounds"
        )
    objective, *rest = _KEYWORD.split(text[sense.end() :])
    sections = {"constraints": "", "over": sense[2] or sense[3] or "", "given": ""}
    for at in range(0, len(rest), 4):
        section = next(name for name, keyword in zip(sections, rest[at:], strict=False) if keyword)
        sections[section] += ";" + rest[at + 3]
    objective = _OBJECTIVE_NAME.sub("", objective)
    if not sections["constraints"] and re.search("[<>=]", objective):
        objective, sections["constraints"] = [*re.split(r"[;\n]", objective.strip(), maxsplit=1), ""][:2]
    objective_tokens = tokenize(objective.replace("\n", " ").strip(" ,;"))
    if RELATIONS.intersection(token.text for token in objective_tokens):
        raise InputError(
            f"the objective {quoted(objective_tokens)} holds a constraint: put 's.t.' between them"
        )
    parts = [(name, _Clause.of(tokens)) for name, body in sections.items() for tokens in _split(body)]

    everything = [objective_tokens, *(clause.body for _, clause in parts)]
    has_vectors |= any(t.text in ("'", "||", "sum", "norm", "diag") for tokens in everything for t in tokens)
    over = [t.text for name, c in parts if name == "over" for t in c.body if t.kind == "name"]
    listed = {t.text for name, c in parts if name == "given" and not has_vectors for t in c.body}
    declared = known | set(over) | listed
    by_letter = has_vectors or (bool(over) and all(re.fullmatch(r".[_\d]*", name) for name in over))
    objective_tokens, *bodies = split_products(everything, declared, by_letter, has_vectors)

    clauses = Clauses(sense[1].lower() == "max", read_expression(objective_tokens), has_vectors)
    for (section, clause), body in zip(parts, bodies, strict=True):
        _record(clauses, section, _Clause(clause.label, body, clause.domain))
    return clauses


@dataclass(frozen=True)
class _Clause:
    """label: body in domain"""

    label: str
    body: list[Token]
    domain: list[Token]

    @classmethod
    def of(cls, tokens: list[Token]) -> "_Clause":
        label = ""
        if len(tokens) > 2 and tokens[1].text == ":":
            label, tokens = tokens[0].text, tokens[2:]
        at = next((at for at, token in enumerate(tokens) if token.text == "in"), len(tokens))
        return cls(label, tokens[:at], tokens[at + 1 :])


def _split(text: str) -> list[list[Token]]:
    """Cut at commas, semicolons and line ends, but not inside `x, y >= 0` or a sum that runs on."""
    text = re.sub(r"(?<=[)\]])\s+and\b", ",", text)
    for phrase, plain in _PHRASES.items():
        text = re.sub(rf"\b{phrase}\b", plain, text)
    if (match := _TWO_OR_FOUR_BOUNDS.search(text)) and match[1] != match[2]:
        raise InputError(
            f"{match[0].strip(' ,;')!r} is ambiguous: give each variable its own bounds, as in 0 <= x <= 1, or "
            "put the variable first, as in x >= 0"
        )
    tokens = [*tokenize(text), Token("symbol", ";")]
    clauses: list[list[Token]] = [[]]
    depth = 0
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]], strict=True):
        current = clauses[-1]
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        is_complete = any(t.text in RELATIONS or t.text == "in" for t in current)
        if token.text == "\n":
            waits = bool(current) and current[-1].text in RELATIONS | set("+-*/^,:")
            if (
                depth > 0
                or waits
                or following.text in RELATIONS
                or (not is_complete and following.text in "+-")
            ):
                continue
        if token.text in (";", "\n") or (token.text == "," and depth <= 0 and (is_complete or not current)):
            clauses.append([])
        else:
            current.append(token)
    return [clause[:-1] if clause[-1].text == "," else clause for clause in clauses if clause]


def _record(clauses: Clauses, section: str, clause: _Clause) -> None:
    domain = "".join(token.text for token in clause.domain)
    has_relation = RELATIONS.intersection(token.text for token in clause.body)
    comparisons = clauses.givens if section == "given" else clauses.constraints
    if has_relation or (section == "constraints" and not domain):
        if domain:
            raise InputError(f"cannot read {quoted(clause.body + clause.domain)}: a comma is missing")
        found = read_comparisons(clause.body, clause.label)
        comparisons += found
        names = [name for c in found for name in c.left.leaves() + c.right.leaves()]
    else:
        subjects = _subjects(clause.body)
        names = [name for subject in subjects for name in subject.leaves()]
        if domain in ("pd", "psd", "symmetric"):
            clauses.properties += [(subject, domain) for subject in subjects]
            return
        if any(subject.kind != "name" for subject in subjects):
            raise InputError(f"cannot read {quoted(clause.body)}: expected a list of names")
        if size := re.fullmatch(r"R(?:\^[({]?(\w+?)(?:[x*](\w+))?[)}]?)?", domain):
            # `x in R` sizes only the name beside it, so that `over w, b in R` leaves w a vector.
            for name in names if size[1] else names[-1:]:
                clauses.sizes[name] = (size[1] or "1", size[2] or "1")
        elif re.fullmatch(r"\[[^,]+,[^,]+\]", domain):
            comma = [token.text for token in clause.domain].index(",")
            at_most = [Token("symbol", "<=")]
            bounded = clause.domain[1:comma] + at_most + clause.body + at_most + clause.domain[comma + 1 : -1]
            comparisons += read_comparisons(bounded, clause.label)
        elif domain not in ("", "free"):
            raise InputError(f"cannot read the set {quoted(clause.domain)}: use R, R^n, R^(m x n) or [a, b]")
    if section != "constraints":
        (clauses.variables if section == "over" else clauses.parameters).extend(names)


def _subjects(tokens: list[Token]) -> list[Node]:
    cuts = [-1, *(at for at, token in enumerate(tokens) if token.text == ","), len(tokens)]
    return [read_expression(tokens[start + 1 : end]) for start, end in pairwise(cuts)]
