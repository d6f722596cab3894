"""Loads the project with probes in it, and puts a mutant in place of a function that is already loaded."""

from __future__ import annotations
import __future__

import ast
import builtins
import gc
import hashlib
import marshal
import os
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any

from deployproof_recorder import ForkRecorder, Recorder, add_notes_of_forks

FUTURE_FLAGS = __future__.annotations.compiler_flag
# Generator, coroutine and asynchronous generator: code that was run at import may have asked for these.
KIND_FLAGS = 0x20 | 0x80 | 0x200
# Each of these can start the project in another interpreter.
LAUNCHERS = ("python", "pypy", "sh", "bash", "dash", "zsh", "env", "make", "uv", "xargs", "timeout", "cargo")

# Each function with the code that it does not have at present.
Swaps = list[tuple[FunctionType, CodeType]]


class ProbedProject:
    def __init__(self, tree: str, texts: dict[str, str], cache: str) -> None:
        self.tree = tree
        self.texts = {os.path.join(tree, path): text for path, text in texts.items()}
        self.cache = cache
        self.recorder = Recorder()
        # The name that each loaded file goes by, which may be through a link.
        self.loaded: dict[str, str] = {}
        self.handed_out: dict[int, CodeType] = {}
        # Files that were run without probes, as pytest runs its plugins.
        self.unprobed: set[str] = set()
        self.started_python = False
        self.is_watching = True
        # Where the processes that tests fork leave their notes, once there are any, and the recorder in such a one.
        self.fork_notes = ""
        self.in_fork: ForkRecorder | None = None
        self.functions: dict[str, list[FunctionType]] = defaultdict(list)
        self.plain_code = SourceFileLoader.get_code
        self.loaders: dict[str, tuple[SourceFileLoader, str, CodeType]] = {}
        self.probes: Swaps = []
        # The mutant: the text of its file, for a later import, and what it takes to put it in or out.
        self.edited: dict[str, str] = {}
        self.swaps: Swaps = []

    def install(self) -> None:
        def get_code(loader: SourceFileLoader, name: str) -> Any:
            named = loader.get_filename(name)
            path = os.path.realpath(named) if named.startswith(self.tree) else named
            if path in self.edited:
                return compile(self.edited[path], named, "exec", dont_inherit=True)
            if path not in self.texts or not self.is_watching:
                return self.plain_code(loader, name)
            self.loaded[path] = named
            code = self.compiled(self.texts[path], named)
            self.loaders[path] = (loader, name, code)
            self.handed_out[id(code)] = code
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        builtins.__dp__ = self.recorder  # type: ignore[attr-defined]
        sys.addaudithook(self.watch)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.record_fork)

    def record_fork(self) -> None:
        if self.is_watching and self.fork_notes:
            builtins.__dp__ = self.in_fork = ForkRecorder(self.fork_notes)  # type: ignore[attr-defined]

    def compiled(self, text: str, path: str) -> CodeType:
        """One file for each path, which counts only for the very same text."""
        file = os.path.join(self.cache, "probed-" + hashlib.sha256(path.encode()).hexdigest())
        stamp = hashlib.sha256((sys.version + text).encode()).digest()
        try:
            with open(file, "rb") as saved:
                if saved.read(len(stamp)) == stamp:
                    code: CodeType = marshal.loads(saved.read())
                    return code
        except (OSError, EOFError, ValueError):
            pass
        code = compile(text, path, "exec", dont_inherit=True)
        with open(file, "wb") as saved:
            saved.write(stamp + marshal.dumps(code))
        return code

    def watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_watching:
            return
        if event == "exec":
            code = arguments[0]
            if isinstance(code, CodeType) and id(code) not in self.handed_out and code.co_filename in self.texts:
                self.unprobed.add(os.path.relpath(code.co_filename, self.tree))
        elif event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
            self.started_python |= may_start_python(arguments[0])
        elif event == "import":
            self.started_python |= arguments[0] in ("multiprocessing.popen_spawn_posix", "multiprocessing.popen_spawn_win32", "multiprocessing.popen_forkserver")
        elif event in ("os.system", "os.spawn"):
            self.started_python = True
        elif event in ("os.fork", "os.forkpty") and not self.fork_notes:
            self.fork_notes = os.path.join(self.cache, "notes-of-forks")
            os.close(os.open(self.fork_notes, os.O_WRONLY | os.O_CREAT | os.O_TRUNC))
        if self.in_fork is not None and (self.started_python or self.unprobed):
            self.in_fork.note("unseen")

    def take_notes(self) -> dict[str, Any]:
        notes = self.recorder.take() | {"unprobed": sorted(self.unprobed), "started_python": self.started_python}
        if self.fork_notes:
            add_notes_of_forks(self.fork_notes, notes)
        self.unprobed.clear()
        self.started_python = False
        return notes

    def take_probes_out(self) -> None:
        """From the functions that are loaded, so that only the control run pays for them."""
        self.is_watching = False
        paths = {named: path for path, named in self.loaded.items()}
        for function in gc.get_objects():
            if type(function) is FunctionType and function.__code__.co_filename in paths:
                self.functions[paths[function.__code__.co_filename]].append(function)
        for path, (loader, name, probed) in self.loaders.items():
            # A function whose code was made over after its import keeps that code.
            own, plain = {id(code) for code in nested(probed)}, by_place(self.plain_code(loader, name))
            for function in self.functions[path]:
                old = function.__code__
                twins = plain[old.co_name, old.co_firstlineno]
                if id(old) in own and len(twins) == 1 and can_stand_in(twins[0], old):
                    self.probes.append((function, twins[0]))
        swap(self.probes)

    def put_probes_back(self) -> None:
        if not self.is_watching:
            swap(self.probes)
        self.is_watching, self.fork_notes = True, ""
        self.take_notes()

    def undo(self) -> None:
        """Takes out the mutant or the probes, whichever are in."""
        swap(self.swaps)
        swap(self.probes if self.is_watching else [])
        self.swaps, self.edited, self.is_watching = [], {}, False

    def mutate(self, mutant: dict[str, Any]) -> bool:
        """False if only a fresh import can give what the literal edit would."""
        path = os.path.join(self.tree, mutant["file"])
        self.edited[path] = mutant["text"]
        if path not in self.loaded:
            return True
        unit = mutant["function"]
        if unit is None:
            return False
        live = [it for it in self.functions[path] if unit["first_line"] <= it.__code__.co_firstlineno <= unit["last_line"]]
        if not live:
            return False

        def place(old: CodeType) -> tuple[str, int]:
            return old.co_name, old.co_firstlineno + (unit["line_shift"] if old.co_firstlineno > unit["edited_line"] else 0)

        def twins_in(source: Any) -> Swaps:
            new = by_place(compile(source, self.loaded[path], "exec", live[0].__code__.co_flags & FUTURE_FLAGS, dont_inherit=True))
            pairs = ((function, new[place(function.__code__)]) for function in live)
            return [(function, twins[0]) for function, twins in pairs if len(twins) == 1 and can_stand_in(twins[0], function.__code__)]

        try:
            self.swaps = twins_in(unit["text"])
            if len(self.swaps) < len(live):
                self.swaps = twins_in(keeping(unit["text"], {place(it.__code__): it.__code__.co_freevars for it in live}))
        except SyntaxError:
            return False
        swap(self.swaps)
        return len(self.swaps) == len(live)


def swap(swaps: Swaps) -> None:
    """A second call undoes the first."""
    for at, (function, code) in enumerate(swaps):
        swaps[at] = (function, function.__code__)
        function.__code__ = code


def can_stand_in(new: CodeType, old: CodeType) -> bool:
    return new.co_freevars == old.co_freevars and not (new.co_flags ^ old.co_flags) & KIND_FLAGS


def keeping(text: str, variables: dict[tuple[str, int], tuple[str, ...]]) -> ast.Module:
    """Names each function's free variables in dead code. Its closure holds them even if the mutant removes their last use."""
    module = ast.parse(text)
    for node in ast.walk(module):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            first_line = min([node.lineno, *(it.lineno for it in node.decorator_list)])
            for name in variables.get((node.name, first_line), ()):
                node.body += ast.increment_lineno(ast.parse(f"if 0: {name}"), node.body[-1].lineno - 1).body
    return module


def by_place(code: CodeType | None) -> dict[tuple[str, int], list[CodeType]]:
    places = defaultdict(list)
    for inner in nested(code) if code else ():
        places[inner.co_name, inner.co_firstlineno].append(inner)
    return places


def nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def may_start_python(program: Any) -> bool:
    """False only for a native program that is not known to start others."""
    try:
        path = shutil.which(os.fsdecode(program))
        if path is None:
            return False
        with open(path, "rb") as file:
            is_native = file.read(4) == b"\x7fELF"
    except (OSError, TypeError):
        return True
    return not is_native or re.sub(r"[0-9.]+t?$", "", os.path.basename(path)) in LAUNCHERS
