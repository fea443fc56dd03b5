"""Writes checks into a job's bash for the failures that `set -e` misses, and around those that it imagines.

The functions that are called here stand in script/shell/strict.sh. Every line keeps its number.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from muster.commands import roles
from muster.commands.statements import Command, Pipeline, Statement, commands_in, read_statements


def with_checks(text: str, setup: str | None) -> str:
    """`setup` is the bash that has run before this text, or None if this is the setup."""
    statements = read_statements(text)
    if statements is None:
        return f"muster_pipeline; {text}"
    earlier = read_statements(setup or "") or []
    writer = _Writer(text, statements, _predicates(earlier + statements), is_setup=setup is None)
    writer.block(statements, is_last=setup is not None)
    return writer.result()


def _predicates(statements: list[Statement]) -> set[str]:
    """The functions that end in a test, such as `is_first() { [ "$RANK" = 0 ]; }`."""
    names: set[str] = set()
    for _, command in commands_in(statements):
        if command.defines and command.blocks:
            body = command.blocks[0].statements[0].pipelines[0][0]
            returns = any(inner.program == "return" for _, inner in commands_in(command.blocks[0].statements))
            if returns or roles.is_question(body, names):
                names.add(command.defines)
    return names


class _Writer:
    def __init__(self, text: str, statements: list[Statement], predicates: set[str], is_setup: bool) -> None:
        self._text, self._predicates, self._is_setup = text, predicates, is_setup
        self._edits: list[tuple[int, int, str]] = []
        # What stands in the foreground after an `&` shows that the background process only serves it.
        self._last_in_foreground = max(
            (command.start for command in _foreground_work(statements)), default=-1
        )

    def result(self) -> str:
        pieces, done = [], 0
        for start, end, text in sorted(
            self._edits, key=lambda edit: edit[0]
        ):  # edits at one place keep their order
            pieces += [self._text[done:start], text]
            done = end
        return "".join(pieces) + self._text[done:]

    def _insert(self, place: int, text: str) -> None:
        self._edits.append((place, place, text))

    def _replace(self, node: Node, text: str) -> None:
        self._edits.append((node.start_byte, node.end_byte, text))

    def block(self, statements: list[Statement], *, is_last: bool) -> None:
        """`is_last`: the status of the last statement is looked at anyway, as that of the whole text is."""
        for statement, following in zip(statements, [*statements[1:], None], strict=True):
            if following and re.search(r"PIPESTATUS\[[1-9]", self._source(following)):
                continue  # the job judges the stages itself, and a subshell would hide them
            self._statement(statement, is_last=(is_last and not following) or bool(statement.ampersand))
            if statement.ampersand:
                self._follow_background(statement, statement.ampersand.end_byte)

    def _source(self, statement: Statement) -> str:
        return self._text[statement.pipelines[0][0].start : statement.pipelines[-1][-1].end]

    def _follow_background(self, statement: Statement, place: int) -> None:
        first = statement.pipelines[0][0]
        if first.program != "sleep":
            line = self._text.count("\n", 0, first.start) + 1
            kind = "helper" if self._is_setup or self._last_in_foreground > place else "work"
            self._insert(place, f" muster_started {line} {kind};")

    def _is_question(self, pipeline: Pipeline) -> bool:
        last = pipeline[-1]
        asks = roles.is_question(last, self._predicates)
        # A grep that shows its lines is a filter, and the stages before it are the work.
        is_quiet = not roles.is_grep(last) or any(
            re.match(r"-[A-Za-z]*q|--quiet", word) for word in last.words
        )
        return bool(pipeline[0].negation) or (asks and (len(pipeline) == 1 or is_quiet))

    def _statement(self, statement: Statement, *, is_last: bool) -> None:
        *firsts, last = statement.pipelines
        if is_last or any(operator.type == "||" for operator in statement.operators):
            for pipeline in firsts:
                if not self._is_question(pipeline):
                    self._pipeline(pipeline, is_last=True)
            self._pipeline(last, is_last=is_last)
            return
        # `set -e` ignores a failure before an `&&`. And a test that says no must not fail the function or the
        # pipeline that it ends.
        closings = []
        for pipeline, operator in zip(firsts, statement.operators, strict=True):
            if not self._is_question(pipeline):
                self._insert(pipeline[0].place, "{ ")
                self._pipeline(pipeline, is_last=True)
                self._replace(operator, "; muster_status && {")
                closings.append("; }; }")
            elif not self._is_question(last):
                self._insert(pipeline[0].place, "if ")
                self._replace(operator, "; then")
                closings.append("; fi")
        if not (firsts and self._is_question(last)):
            self._pipeline(last, is_last=False)
        self._insert(last[-1].end, "".join(reversed(closings)))

    def _pipeline(self, pipeline: Pipeline, *, is_last: bool) -> None:
        if pipeline[0].negation:
            return
        if len(pipeline) == 1:
            self._lone_command(pipeline[0], is_last=is_last)
            return
        start = pipeline[0].start
        self._insert(start, " " * (self._text[start - 1 : start] == "(") + "( muster_pipeline; ")  # not `((`
        for stage in pipeline:
            checks = ["muster_stage"]
            checks += ["muster_filter"] if stage is not pipeline[0] and roles.is_filter(stage) else []
            self._insert(stage.start, "{ " + "".join(f"{check}; " for check in checks))
            self._inside(stage, is_last=False)
            may_find_nothing = roles.only_removes_lines(stage) or (
                roles.is_grep(stage) and stage is not pipeline[-1]
            )
            self._insert(stage.end, " || muster_found_nothing; }" if may_find_nothing else "; }")
        self._insert(pipeline[-1].end, " )")

    def _lone_command(self, command: Command, *, is_last: bool) -> None:
        if roles.is_arithmetic(command) and not is_last:
            self._insert(command.end, " && :")  # which keeps its status from `set -e`
        elif roles.loads_an_environment(command) and not self._is_setup:
            self._insert(command.start, "{ muster_relax; ")
            self._insert(command.end, "; muster_tighten; }")
        else:
            self._inside(command, is_last=is_last)

    def _inside(self, command: Command, *, is_last: bool) -> None:
        if command.defines in self._predicates:
            is_last = True
        elif command.defines or command.node.type in (
            "for_statement",
            "c_style_for_statement",
            "while_statement",
        ):
            is_last = False
        for block in command.blocks:
            if not block.is_condition:
                self.block(block.statements, is_last=is_last)
        for target in (part for redirection in command.redirections for part in redirection.children):
            written = self._text[target.start_byte : target.end_byte]
            if written.startswith(">(") and roles.names_a_filter(written[2:-1]):
                self._insert(target.start_byte + 2, "muster_filter; ")


def _foreground_work(statements: list[Statement]) -> Iterator[Command]:
    for statement in statements:
        for command in (command for pipeline in statement.pipelines for command in pipeline):
            waits_for_one = command.program == "wait" and len(command.words) > 1
            if not statement.ampersand and (waits_for_one or not roles.is_bookkeeping(command)):
                yield command
            for block in command.blocks if not statement.ampersand else ():
                yield from _foreground_work(block.statements)
