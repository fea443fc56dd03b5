"""Where further arguments belong in a job's bash."""

from __future__ import annotations

from muster.commands import roles
from muster.commands.statements import commands_in, read_statements


def place_for_arguments(text: str) -> int | None:
    """After the last command that may be the job's program, so before a `| tee log` or an `echo done`.

    None where that command is one of several of which only some may run, or where the text cannot be read.
    """
    statements = read_statements(text) or []
    simple = [command for _, command in commands_in(statements) if command.words]
    candidates = list(filter(roles.may_be_the_program, simple)) or simple[-1:]
    if not candidates:
        return None
    last = candidates[-1]
    is_outermost = any(
        command is last
        for statement in statements
        for pipeline in statement.pipelines
        for command in pipeline
    )
    return last.end if is_outermost or len(candidates) == 1 else None
