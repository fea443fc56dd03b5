"""Slips of typing in a job's bash, which would silently change the program's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from muster.commands.shell.model import OutOfFuel, Value
from muster.commands.shell.parsing import Code
from muster.commands.shell.spelling import check_code
from muster.commands.statements import commands_in, read_statements
from muster.spec.finding import Severity

Slip = tuple[Severity, str, str, int]  # with its message, its fix, and its line in the text

# These take a blank as an argument, as in `cut -d \  -f1`.
_TAKE_A_BLANK = {"cut", "tr", "sort", "paste", "awk", "join", "echo", "printf"}
_ESCAPED_BLANK = re.compile(r"\\ .*|.*\\ --?[A-Za-z].*", re.DOTALL)


def slips_in(text: str) -> list[Slip]:
    try:
        code = Code(Value.of(text, 1), lambda cost: None)
        findings = check_code("", code, code.parse(), lambda cost: None)
    except OutOfFuel:
        return []
    slips = [(each.severity, each.message, f"write `{each.fix}`", each.line or 1) for each in findings]
    lines = {slip[3] for slip in slips}
    return slips + [slip for slip in _escaped_blanks(text) if slip[3] not in lines]


def _escaped_blanks(text: str) -> Iterator[Slip]:
    """YAML folds the lines of a value into one, and a backslash that ended a line then escapes a blank."""
    if text.endswith(" \\"):
        message = "the text ends in a backslash, which the program gets as an argument"
        yield "error", message, "take the backslash out", text.count("\n") + 1
    for _, command in commands_in(read_statements(text) or []):
        word = next((word for word in command.words[1:] if _is_escaped_blank(word)), None)
        if word and command.program not in _TAKE_A_BLANK:
            argument = word.replace("\\ ", " ")
            yield (
                "error",
                f'a backslash stands before a blank and not a line end, so the program gets "{argument}" as one argument',
                "take the backslash out, since YAML has joined the lines, or start the value with `|` to keep them",
                text.count("\n", 0, text.find(word, command.start)) + 1,
            )


def _is_escaped_blank(word: str) -> bool:
    unquoted = re.sub(r""""(?:[^"\\]|\\.)*"|'[^']*'|\\\\""", "_", word)
    return bool(_ESCAPED_BLANK.fullmatch(unquoted))
