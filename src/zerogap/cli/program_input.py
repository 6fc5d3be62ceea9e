"""The FILE|TEXT argument that `zerogap solve` and `zerogap dual` share."""

import argparse
import os
import re
from pathlib import Path

from zerogap.errors import InputError
from zerogap.programs.files import has_model_extension
from zerogap.programs.program import Program


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="FILE|TEXT", help='an MPS, QPS or LP file, or text such as "min x^2 s.t. x >= 1"'
    )
    parser.add_argument("--relax", action="store_true", help="treat a file's integer variables as continuous")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def load(argument: str, relax: bool) -> Program | str:
    """A model file's program, or typed text, which may itself be in a file."""
    if not os.path.exists(argument):
        if has_model_extension(argument) or not re.search(r"\s", argument):
            raise InputError(f"there is no file {argument}")
        return argument
    if not has_model_extension(argument) and os.path.isfile(argument):
        text = Path(argument).read_text(encoding="utf-8-sig")
        if not re.search(r"(?im)^\s*(ROWS|END)\s*$", text):
            return text
    return Program.read(argument, relax=relax)


def as_program(model: Program | str) -> Program:
    if isinstance(model, Program):
        return model
    from zerogap.programs.symbolic.text import parse_program

    return parse_program(model)
