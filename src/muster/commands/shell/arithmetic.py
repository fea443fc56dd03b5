"""Bash's integer arithmetic, in which None is an unknown number."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

_TOKEN = re.compile(r"\d+#\w+|\w+|\+\+|--|\*\*|<<|>>|&&|\|\||[-+*/%<>=!]=|\S")
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %", "**")
_BINDING = {name: level for level, names in enumerate(_LEVELS) for name in names.split()}


def _divide(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_BINARY: dict[str, Callable[[int, int], int]] = {
    "||": lambda left, right: bool(left or right),
    "&&": lambda left, right: bool(left and right),
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "<<": lambda left, right: left << (right & 63),
    ">>": lambda left, right: left >> (right & 63),
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * _divide(left, right),
    "**": lambda left, right: pow(left, abs(right), 1 << 64),
}


def apply(name: str, left: int | None, right: int | None) -> int | None:
    if left is None or right is None or (right == 0 and name in "/%"):
        return None
    return (_BINARY[name](left, right) + (1 << 63)) % (1 << 64) - (1 << 63)


def evaluate(
    text: str, read: Callable[[str], int | None], write: Callable[[str, int | None], None]
) -> int | None:
    tokens = _TOKEN.findall(text)
    if len(tokens) > 200:
        return None
    try:
        expression = _Expression(tokens, read, write)
        result = expression.assignment()
        while expression.take(","):
            result = expression.assignment()
    except (IndexError, ValueError):
        return None
    return None if expression.rest else result


class _Expression:
    def __init__(
        self, tokens: list[str], read: Callable[[str], int | None], write: Callable[[str, int | None], None]
    ) -> None:
        self.rest, self.read, self.write = tokens[::-1], read, write

    def take(self, *wanted: str) -> str | None:
        return self.rest.pop() if self.rest and self.rest[-1] in wanted else None

    def assignment(self) -> int | None:
        if len(self.rest) > 2 and self.rest[-2] in ("=", "+=", "-=", "*=", "/=", "%="):
            name, sign = self.rest.pop(), self.rest.pop()
            result = self.assignment()
            result = result if sign == "=" else apply(sign[0], self.read(name), result)
            self.write(name, result)
            return result
        result = self.binary(0)
        if self.take("?"):
            yes, _, no = self.assignment(), self.take(":"), self.assignment()
            return None if result is None else yes if result else no
        return result

    def binary(self, level: int) -> int | None:
        left = self.operand()
        while self.rest and _BINDING.get(self.rest[-1], -1) >= level:
            name = self.rest.pop()
            left = apply(name, left, self.binary(_BINDING[name] + (name != "**")))
        return left

    def operand(self) -> int | None:
        token = self.rest.pop()
        if token == "(":
            result = self.assignment()
            self.take(")")
            return result
        if token in ("-", "+", "!", "~"):
            sign, left = {"!": ("==", 0), "~": ("-", -1)}.get(token, (token, 0))
            return apply(sign, left, self.operand())
        if token in ("++", "--"):
            name = self.rest.pop()
            result = apply(token[0], self.read(name), 1)
            self.write(name, result)
            return result
        if token[0].isdigit():
            base, _, digits = token[:40].rpartition("#")
            return apply(
                "+", 0, int(digits, int(base or (16 if "x" in token else 8 if token[0] == "0" else 10)))
            )
        if not token.isidentifier():
            return None
        result = self.read(token)
        if step := self.take("++", "--"):
            self.write(token, apply(step[0], result, 1))
        return result
