"""Answers each request in a forked process, which is ended with all that it started."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

Message = dict[str, Any]
# The first byte of a fork's answer says whether it waits for another request.
STAYS, LEAVES = b"+", b"-"


class Link:
    """A fork's side of the conversation."""

    def __init__(self, request: Message, channel: int) -> None:
        self.request, self.channel, self.own_id = request, channel, os.getpid()
        # A test that fails may leave any of these replaced by a mock.
        self.getpid, self.write, self.exit, self.encode = os.getpid, os.write, os._exit, json.JSONEncoder().encode
        self.temp = os.environ.get("TMPDIR", ".")
        self.held = self.holdings() if request["may_stay"] else None

    def holdings(self) -> object:
        """What could get in another process's way, or will be taken from this one. `None` if it cannot be told."""
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            with contextlib.suppress(Exception):
                return threading.active_count(), os.listdir("/proc/self/fd"), os.listdir(self.temp)
        return None

    def send(self, mark: bytes, message: Message) -> None:
        # A fork of the test's own may come back here too.
        if self.getpid() != self.own_id:
            self.exit(0)
        rest = mark + (self.encode(message) + "\n").encode()
        while rest:
            rest = rest[self.write(self.channel, rest) :]

    def leave(self, answer: Message) -> NoReturn:
        self.send(LEAVES, answer)
        self.exit(0)

    def stay(self, answer: Message) -> None:
        """Returns once `request` is the next one. A process that holds anything new leaves instead."""
        if self.held is None or self.holdings() != self.held:
            self.leave(answer)
        self.send(STAYS, answer | {"stays": True})
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(self.channel, 1 << 16) or self.exit(0)
        self.request = json.loads(line)


def serve(address: str, greeting: Message) -> Link:
    """One JSON object a line, each way, until the other side hangs up. It returns only in a fork."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    connection.sendall(line_of(greeting))
    # Otherwise each fork would copy every page that the collector looks at.
    gc.freeze()
    kept: Fork | None = None
    with connection.makefile("rb") as lines:

        def is_deadlocked(process: int) -> bool:
            connection.sendall(line_of({"overdue": process}))
            return lines.readline() != b"false\n"

        for line in lines:
            request, fork = json.loads(line), None
            if request["may_stay"]:
                fork, kept = kept, None
            if fork is not None and request["continues"]:
                fork.send(line)
            else:
                if fork is not None:
                    fork.end()
                ours, theirs = socket.socketpair()
                sys.stdout.flush()
                child = os.fork()
                if child == 0:
                    os.setpgid(0, 0)
                    for other in [connection, ours, *([kept.channel] if kept else [])]:
                        os.close(other.detach())
                    return Link(request, theirs.detach())
                theirs.close()
                fork = Fork(child, ours)
            said = fork.wait(request["seconds"], request["deadlock_seconds"], is_deadlocked)
            if said.startswith(STAYS):
                kept = fork
            else:
                fork.end()
            connection.sendall(said[1:])
    if kept is not None:
        kept.end()
    os._exit(0)


class Fork:
    """The server's side."""

    def __init__(self, child: int, channel: socket.socket) -> None:
        self.child, self.channel = child, channel
        self.status: int | None = None

    def send(self, line: bytes) -> None:
        # That it has gone is noticed where its answer is read.
        with contextlib.suppress(OSError):
            self.channel.sendall(line)

    def receive(self, seconds: float) -> bytes:
        with contextlib.suppress(OSError):
            if select.select([self.channel], [], [], seconds)[0]:
                return self.channel.recv(1 << 16)
        return b""

    def wait(self, seconds: float, deadlock_seconds: float | None, is_deadlocked: Callable[[int], bool]) -> bytes:
        said, started = bytearray(), time.monotonic()
        while not said.endswith(b"\n") and time.monotonic() < started + seconds:
            if more := self.receive(0.05 if self.status is None else 0):
                said += more
            elif self.status is not None:
                break
            elif (ended := os.waitpid(self.child, os.WNOHANG))[0]:
                self.status = ended[1]
            elif deadlock_seconds is not None and time.monotonic() > started + deadlock_seconds and is_deadlocked(self.child):
                break
        return bytes(said) if said.endswith(b"\n") else LEAVES + line_of({"ending": ending_of(self.status)})

    def end(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.child, signal.SIGKILL)
        if self.status is None:
            os.kill(self.child, signal.SIGKILL)
            os.waitpid(self.child, 0)
        self.channel.close()


def ending_of(status: int | None) -> str:
    if status is None:
        return "timed_out"
    if os.WIFSIGNALED(status):
        return "out_of_cpu" if os.WTERMSIG(status) == signal.SIGPROF else "crashed"
    return "passed" if status == 0 else "failed"


def line_of(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"
