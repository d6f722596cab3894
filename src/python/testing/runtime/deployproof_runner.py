"""Runs pytest for deployproof. Usage: deployproof_start.py ROLE PLAN PLACE

warm   Collects the tests with probes in the project, then forks for each request on the socket PLACE.
cold   Starts a session, and forks for each request just before the project would be imported.
once   Answers the one request in the file PLACE, and writes the answer over it.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

import deployproof_libraries as libraries
import pytest
from deployproof_code import ProbedProject, swap
from deployproof_forks import Link, Message, serve

LONGEST_OUTPUT = 8000
SHOWN_FRAMES = 4
MOST_SWITCHES = 64


class FileLink:
    """The conversation of a process that answers one request."""

    def __init__(self, place: str) -> None:
        self.place = place
        self.request: Message = read(place)

    def leave(self, answer: Message) -> NoReturn:
        with open(self.place, "w", encoding="utf-8") as file:
            json.dump(answer, file)
        os._exit(0)

    stay = leave


class Session:
    """The plugin that takes over pytest's loop."""

    def __init__(self, plan: Message, role: str, place: str) -> None:
        self.plan, self.place = plan, place
        # Set once there is a request to answer.
        self.link: Link | FileLink | None = None
        self.project: ProbedProject | None = None
        self.pause: Callable[[], None] = lambda: None
        self.items: list[pytest.Item] = []
        self.by_id: dict[str, pytest.Item] = {}
        self.failure: Message | None = None
        self.has_run = False
        if role == "warm":
            self.add_probes()
        elif role == "cold":
            self.pause = libraries.before_project(plan["tree"], read(plan["libraries"]), self.serve_cold)
        else:
            self.begin(FileLink(place))

    def add_probes(self) -> None:
        self.project = ProbedProject(self.plan["tree"], read(self.plan["probed"]), sys.pycache_prefix or "")
        self.project.install()

    def serve_cold(self) -> None:
        self.begin(serve(self.place, {"ending": "passed", "can_fork": threading.active_count() == 1}))

    def begin(self, link: Link | FileLink) -> None:
        self.link = link
        if link.request["records"]:
            self.add_probes()

    def main(self) -> int:
        try:
            code = int(pytest.main([*self.plan["options"], *self.plan["paths"]], plugins=[self]))
            ending = f"pytest ended with {code} before it had run the tests"
        except BaseException:
            if self.link is None:
                raise
            ending = traceback.format_exc()
        if self.link is not None:
            self.link.leave(self.failure or {"ending": "failed", "output": ending})
        return code or 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        self.pause()
        if self.link is not None and self.link.request["files"]:
            session.config.args[:] = [os.path.join(self.plan["tree"], file) for file in self.link.request["files"]]

    def pytest_collectreport(self, report: Any) -> None:
        self.note_failure(report)
        if self.link is not None and self.failure is not None:
            self.link.leave(self.failure)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.has_run |= report.when == "call" and report.passed
        self.note_failure(report)

    def note_failure(self, report: Any) -> None:
        if report.failed and self.failure is None:
            self.failure = {"ending": "failed", "test": report.nodeid, "output": report.longreprtext[-LONGEST_OUTPUT:]}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.failure is not None:
            return True
        self.items, self.by_id = session.items, {item.nodeid: item for item in session.items}
        listing = self.listing(self.project) if self.project else {}
        if self.link is None:
            if self.project is not None:
                self.project.take_probes_out()
            self.link = serve(self.place, listing)
        elif self.link.request["lists"]:
            self.link.leave(listing)
        try:
            self.converse(self.link)
        except BaseException:  # noqa: BLE001 - pytest's own ending would run in a copy of its process.
            self.link.leave({"ending": "failed", "output": traceback.format_exc()})

    def listing(self, project: ProbedProject) -> Message:
        ours = (self.plan["root"] + os.sep, self.plan["shared_tree"] + os.sep)
        files = (vars(it).get("__file__") for it in list(sys.modules.values()) if type(it) is type(sys))
        strays = [it for it in files if isinstance(it, str) and it.startswith(ours) and not it.startswith(self.plan["tree"])]
        paths = {path: os.path.relpath(path, self.plan["tree"]) for path in set(map(file_of, self.items))}
        return {
            "ending": "passed",
            "tests": [{"id": it.nodeid, "file": paths[file_of(it)]} for it in self.items],
            "strays": strays,
            "libraries": libraries.loaded(self.plan["tree"]),
            "can_fork": threading.active_count() == 1,
            "notes": project.take_notes(),
        }

    def chosen(self, ids: list[str] | None) -> list[pytest.Item]:
        """A parameter's id can differ from one process to the next. All of that test's cases then stand in for it."""
        if ids is None:
            return self.items
        lost = {name.split("[")[0] for name in ids if name not in self.by_id}
        found = [self.by_id[name] for name in ids if name in self.by_id and name.split("[")[0] not in lost]
        return found + [item for item in self.items if item.nodeid.split("[")[0] in lost] if lost else found

    def converse(self, link: Link | FileLink) -> NoReturn:
        project = self.project
        turn = 0
        while True:
            if project is not None and (turn == 0 or link.request["switches"]):
                if turn > 0:
                    project.undo()
                if link.request["records"]:
                    project.put_probes_back()
                if link.request["mutant"] is not None and not project.mutate(link.request["mutant"]):
                    link.leave({"ending": "needs_import"})
            items = self.chosen(link.request["tests"])
            if project is not None and link.request["repeats"]:
                # What the first failure left behind could cause the second.
                swap(project.swaps)
                if self.run(items, link.request)["ending"] != "passed":
                    link.leave({"ending": "failed"})
                swap(project.swaps)
            answer = self.run(items, link.request)
            # A run that stops halfway leaves fixtures standing.
            if answer["ending"] != "passed" and len(items) > 1:
                link.leave(answer)
            # What one mutant leaves behind reaches the next, so such a fork is renewed now and then.
            turn += 1
            if link.request["switches"] and (turn >= MOST_SWITCHES or (project and not project.swaps and project.edited)):
                link.leave(answer)
            link.stay(answer)

    def run(self, items: list[pytest.Item], request: Message) -> Message:
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, request["cpu_seconds"] or 0)
        # A local, since tools that freeze time replace the clocks that they find in modules.
        clock, recorded = time.perf_counter, []
        for item, following in zip(items, [*items[1:], None]):
            started, self.has_run, self.failure = clock(), False, None
            item.repr_failure = brief  # type: ignore[method-assign, assignment]
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self.project is not None and request["records"]:
                ending = "failed" if self.failure else "passed" if self.has_run else "skipped"
                recorded.append({"id": item.nodeid, "ending": ending, "seconds": clock() - started, "notes": self.project.take_notes()})
            if self.failure is not None and not request["goes_on"]:
                return self.failure
        return {"ending": "passed", "recorded": recorded}


def brief(failure: Any, style: object = None) -> str:
    """In place of pytest's account of a failure, which costs more than most tests."""
    places = [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}\n" for frame, line in traceback.walk_tb(failure.tb)]
    return "".join([*places[-SHOWN_FRAMES:], *traceback.format_exception_only(failure.type, failure.value)])


def file_of(item: pytest.Item) -> str:
    return str(getattr(item, "path", None) or item.fspath)


def read(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def main(role: str, plan: Message, place: str) -> int:
    # As under `python -m pytest`.
    sys.path[0] = os.getcwd()
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py")]
    return Session(plan, role, place).main()
