"""Answers each request in a forked process, which is ended with all that it started."""

import contextlib
import json
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

Message = dict[str, Any]
Reply = Callable[[Message], NoReturn]


def serve(address: str, greeting: Message, answer: Callable[[Message, Reply], None]) -> NoReturn:
    """One JSON object a line, each way, until the other side hangs up."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    connection.sendall(line_of(greeting))
    for line in connection.makefile("rb"):
        request, (reading, writing) = json.loads(line), os.pipe()
        sys.stdout.flush()
        child = os.fork()
        if child == 0:
            os.setpgid(0, 0)
            os.close(reading)
            os.close(connection.detach())
            answer_and_exit(answer, request, writing)
        os.close(writing)
        connection.sendall(wait_for(child, reading, request["seconds"]))
    os._exit(0)


def answer_and_exit(answer: Callable[[Message, Reply], None], request: Message, pipe: int) -> NoReturn:
    # A test that fails may leave any of these replaced by a mock.
    own_id, getpid, write, leave, encode = os.getpid(), os.getpid, os.write, os._exit, json.JSONEncoder().encode

    def reply(message: Message) -> NoReturn:
        # A fork of the test's own may come back here too.
        rest = (encode(message) + "\n").encode() if getpid() == own_id else b""
        while rest:
            rest = rest[write(pipe, rest) :]
        leave(0)

    try:
        answer(request, reply)
    except BaseException:  # noqa: BLE001 - the child must never return to the server's loop.
        reply({"ending": "failed", "output": traceback.format_exc()})
    leave(1)


def wait_for(child: int, pipe: int, seconds: float) -> bytes:
    said, deadline, status = b"", time.monotonic() + seconds, None
    while not said.endswith(b"\n") and time.monotonic() < deadline:
        if select.select([pipe], [], [], 0.05)[0] and (more := os.read(pipe, 1 << 16)):
            said += more
            continue
        ended, code = os.waitpid(child, os.WNOHANG)
        if ended:
            status = code
            break
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child, signal.SIGKILL)
    if status is None:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    elif select.select([pipe], [], [], 0)[0]:
        said += os.read(pipe, 1 << 20)
    os.close(pipe)
    return said if said.endswith(b"\n") else line_of({"ending": ending_of(status)})


def ending_of(status: "int | None") -> str:
    if status is None:
        return "timed_out"
    if os.WIFSIGNALED(status):
        return "out_of_cpu" if os.WTERMSIG(status) == signal.SIGPROF else "crashed"
    return "passed" if status == 0 else "failed"


def line_of(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"
