"""Runs pytest for deployproof. Usage: deployproof_runner.py ROLE PLAN PLACE

warm   Collects the tests with probes in the project, then forks for each request on the socket PLACE.
cold   Imports only pytest, then forks for each request and starts a session anew.
once   Answers the one request in the file PLACE, and writes the answer over it.
"""

from __future__ import annotations

import gc
import json
import os
import signal
import sys
import threading
import time
from typing import Any, NoReturn

import pytest
from deployproof_code import ProbedProject
from deployproof_forks import Message, Reply, serve

LONGEST_OUTPUT = 8000


class Session:
    """The plugin that takes over pytest's loop."""

    def __init__(self, plan: Message, with_probes: bool) -> None:
        self.plan = plan
        self.project: ProbedProject | None = None
        if with_probes:
            with open(plan["probed"], encoding="utf-8") as file:
                self.project = ProbedProject(plan["tree"], json.load(file), sys.pycache_prefix or "")
            self.project.install()
        self.address = ""
        self.request: Message = {}
        self.reply: Reply | None = None
        self.items: list[pytest.Item] = []
        self.by_id: dict[str, pytest.Item] = {}
        self.failure: Message | None = None
        self.has_run = False

    def main(self, paths: list[str]) -> int:
        return int(pytest.main([*self.plan["options"], *(paths or self.plan["paths"])], plugins=[self]))

    def pytest_collectreport(self, report: Any) -> None:
        self.note_failure(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.has_run |= report.when == "call" and report.passed
        self.note_failure(report)

    def note_failure(self, report: Any) -> None:
        if report.failed and self.failure is None:
            self.failure = {"ending": "failed", "test": report.nodeid, "output": report.longreprtext[-LONGEST_OUTPUT:]}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.failure is not None:
            return self.reply(self.failure) if self.reply else True
        self.items, self.by_id = session.items, {item.nodeid: item for item in session.items}
        listing = self.listing() if self.project else {}
        if self.reply is not None:
            if self.request["lists"]:
                self.reply(listing)
            self.run(self.request, self.reply)
        if self.project is not None:
            self.project.find_functions()
        # Otherwise each fork would copy every page that the collector looks at.
        gc.freeze()
        serve(self.address, listing, self.run)

    def listing(self) -> Message:
        ours = (self.plan["root"] + os.sep, self.plan["shared_tree"] + os.sep)
        files = (vars(it).get("__file__") for it in list(sys.modules.values()) if type(it) is type(sys))
        strays = [it for it in files if isinstance(it, str) and it.startswith(ours) and not it.startswith(self.plan["tree"])]
        return {
            "ending": "passed",
            "tests": [{"id": it.nodeid, "file": os.path.relpath(file_of(it), self.plan["tree"])} for it in self.items],
            "strays": strays,
            "can_fork": threading.active_count() == 1,
            "notes": self.project.take_notes() if self.project else {},
        }

    def chosen(self, ids: list[str] | None) -> list[pytest.Item]:
        """A parameter's id can differ from one process to the next. All of that test's cases then stand in for it."""
        if ids is None:
            return self.items
        lost = {name.split("[")[0] for name in ids if name not in self.by_id}
        found = [self.by_id[name] for name in ids if name in self.by_id and name.split("[")[0] not in lost]
        return found + [item for item in self.items if lost and item.nodeid.split("[")[0] in lost]

    def run(self, request: Message, reply: Reply) -> NoReturn:
        project = self.project
        if project is not None:
            project.take_notes()
            project.is_watching = request["records"]
            if request["mutant"] is not None and not project.mutate(request["mutant"]):
                reply({"ending": "needs_import"})
        if request["cpu_seconds"] is not None and hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, request["cpu_seconds"])
        # A local, since tools that freeze time replace the clocks that they find in modules.
        items, clock = self.chosen(request["tests"]), time.perf_counter
        recorded = []
        for item, following in zip(items, [*items[1:], None]):
            started, self.has_run = clock(), False
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if project is not None and request["records"]:
                ending = "failed" if self.failure else "passed" if self.has_run else "skipped"
                recorded.append({"id": item.nodeid, "ending": ending, "seconds": clock() - started, "notes": project.take_notes()})
            if self.failure is not None and not request["goes_on"]:
                reply(self.failure)
            self.failure = None
        reply({"ending": "passed", "recorded": recorded})


def file_of(item: pytest.Item) -> str:
    return str(getattr(item, "path", None) or item.fspath)


def start_anew(plan: Message, request: Message, reply: Reply) -> NoReturn:
    session = Session(plan, with_probes=request["records"])
    session.request, session.reply = request, reply
    code = session.main([os.path.join(plan["tree"], file) for file in request["files"]])
    reply(session.failure or {"ending": "failed", "output": f"pytest ended with {code} before it ran a test"})


def main(role: str, plan_file: str, place: str) -> int:
    with open(plan_file, encoding="utf-8") as file:
        plan = json.load(file)
    # As under `python -m pytest`.
    sys.path[0] = os.getcwd()
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py")]
    if role == "warm":
        session = Session(plan, with_probes=True)
        session.address = place
        return session.main([]) or 1
    if role == "cold":
        gc.freeze()
        serve(place, {"ending": "passed"}, lambda request, reply: start_anew(plan, request, reply))

    def reply(message: Message) -> NoReturn:
        with open(place, "w", encoding="utf-8") as answer:
            json.dump(message, answer)
        os._exit(0)

    with open(place, encoding="utf-8") as file:
        start_anew(plan, json.load(file), reply)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
