"""Small things that many tests need."""

import os
import shutil
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pytest

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]


def needs(*programs: str, root: bool = False) -> None:
    """Skip the calling test or fixture, saying why, unless this machine has what it takes."""
    __tracebackhide__ = True
    missing = [program for program in programs if not shutil.which(program)]
    if "apptainer" in programs and not os.access("/dev/fuse", os.R_OK | os.W_OK):
        missing.append("/dev/fuse")  # to mount an image
    if root and os.geteuid() != 0:
        missing.insert(0, "root")
    if missing:
        pytest.skip(f"needs {', '.join(missing)}", allow_module_level=True)


def write(path: str | Path, text: str) -> Path:
    """Write an indented triple-quoted text, making folders. Its first line of content is line 1."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")
    return path


def wait_for(predicate: Callable[[], T], timeout: float = 30) -> T:
    """Return the predicate's first true value, or fail."""
    __tracebackhide__ = True
    pause, deadline = 0.1, time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"still {value!r} after {timeout} s")
        time.sleep(pause)
        pause = min(1.3 * pause, 1)  # a predicate that runs muster takes the CPU from what it waits for
    return value
