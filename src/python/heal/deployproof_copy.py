"""What the copy of a test calls to learn its variant and to show its values."""

from __future__ import annotations

import contextlib
import dis
import itertools
import json
import math
import os
import sys
from collections.abc import Iterator
from types import TracebackType
from typing import Any

TAG = "deployproof-copy"
LONGEST_VALUE = 2000
MOST_ITEMS = 40
PROGRAM_EVENTS = ("subprocess.", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.kill", "os.startfile", "webbrowser.")
SOCKET_EVENTS = ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.gethostby", "socket.sendto")
FILE_EVENTS = ("open", "os.remove", "os.rename", "os.rmdir", "os.mkdir", "shutil.", "tempfile.")
# The same numbers as `Caution`.
PLACES, PROGRAMS = 2, 3


class Barred(BaseException):
    """A variant was on its way to something that its origin does not use."""


class Copy:
    """One run of one copy. It never fails: all that it sees goes to a file."""

    def __init__(self, place: str) -> None:
        # A test may replace any of these by a mock.
        self.write, self.close = os.write, os.close
        self.descriptor = os.open(place + ".out", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        with open(place + ".json", encoding="utf-8") as file:
            self.variant: dict[str, Any] = json.load(file)
        self.addresses: set[str] = set(self.variant["addresses"])
        RUNNING[:] = [self]

    def __enter__(self) -> Copy:  # noqa: PYI034 - `Self` is newer than 3.9.
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        RUNNING.clear()
        self.say("passed" if kind is None else "failed", 0)
        self.close(self.descriptor)
        return True

    def say(self, what: str, index: int, first: str = "", second: str = "") -> None:
        texts = [text[:LONGEST_VALUE].encode("utf-8", "backslashreplace").hex() for text in (first, second)]
        self.write(self.descriptor, "\t".join([TAG, what, str(index), *texts]).encode() + b"\n")

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        address = ""
        if event.startswith(PROGRAM_EVENTS):
            need = PROGRAMS
        elif event.startswith(SOCKET_EVENTS):
            place = arguments[0] if event.startswith("socket.get") else arguments[-1]
            need, address = PLACES, repr(place[0] if isinstance(place, tuple) else place)
        elif event.startswith(FILE_EVENTS) and ".py" not in str(arguments[0]) and not isinstance(arguments[0], int):
            need = PLACES
        else:
            return
        caution = self.variant["caution"]
        if caution is None:
            self.say("uses", need, address)
        elif need > caution or (address and address not in self.addresses):
            self.say("barred", 0)
            raise Barred

    def value(self, slot: int, usual: Any) -> Any:
        new = self.variant["values"].get(str(slot))
        if new is None:
            return usual
        return bytes.fromhex(new) if isinstance(usual, bytes) else type(usual)(new)

    def keyword(self, slot: int, name: str, usual: Any) -> dict[str, Any]:
        return {name: self.value(slot, usual)} if str(slot) in self.variant["values"] else {}

    def times(self, step: int, usual: int) -> list[None]:
        self.say("step", step)
        return [None] * int(self.variant["counts"].get(str(step), usual))

    @contextlib.contextmanager
    def watch(self, step: int) -> Iterator[None]:
        """An exception is a result if the project raises it on purpose. Any other means a senseless input."""
        try:
            yield
        except Exception as error:
            trace = error.__traceback__
            while trace is not None and trace.tb_next is not None:
                trace = trace.tb_next
            code = trace.tb_frame.f_code if trace else None
            if not (trace and code and code.co_filename.startswith(os.getcwd())) or isinstance(error, AssertionError):
                raise
            if dis.opname[code.co_code[trace.tb_lasti]] not in ("RAISE_VARARGS", "RERAISE"):
                raise
            self.say("shows", step, "raises", f"{type(error).__module__}:{type(error).__qualname__}")

    def see(self, step: int, value: Any, holds: object = False) -> None:
        literal = spell(value)
        kind, shown = ("object", f"{type(value).__module__}:{type(value).__qualname__}") if literal is None else ("literal", literal)
        self.say("holds" if holds else "shows", step, kind, shown)

    def call(self, step: int, value: Any) -> None:
        items = spell(list(itertools.islice(value, MOST_ITEMS + 1))) if isinstance(value, Iterator) else None
        if items is None:
            self.see(step, value)
        else:
            self.say("shows", step, "items", items)

    def view(self, step: int, value: Any) -> None:
        self.see(step, value)
        if self.variant["caution"] is None:
            classes = " ".join(it.__name__ for it in type(value).__mro__)
            attributes = " ".join(it for it in getattr(value, "__dict__", ()) if isinstance(it, str) and it[0] != "_")
            self.say("hides", step, f"{classes}|{attributes}")


RUNNING: list[Copy] = []
sys.addaudithook(lambda event, arguments: RUNNING[0].audit(event, arguments) if RUNNING else None)


def spell(value: Any, depth: int = 0) -> str | None:
    """The value as a literal, if it is made of the built-in types alone."""
    kind = type(value)
    if value is None or kind in (bool, int) or (kind is float and math.isfinite(value)):
        return repr(value)
    if kind in (str, bytes):
        text = repr(value)
        return text.replace("'", '"') if text.count("'") == 2 and '"' not in text else text
    if kind not in (list, tuple, set, dict) or len(value) > MOST_ITEMS or depth > 4:
        return None
    parts = [spell(it, depth + 1) for it in (itertools.chain(*value.items()) if kind is dict else value)]
    items = [it for it in parts if it is not None]
    if len(items) < len(parts):
        return None
    if kind is dict:
        return "{" + ", ".join(sorted(f"{key}: {item}" for key, item in zip(items[::2], items[1::2]))) + "}"
    if kind is set:
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
    return f"[{', '.join(items)}]" if kind is list else f"({', '.join(items)}{',' * (len(items) == 1)})"
