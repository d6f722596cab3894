"""Loads the project with probes in it, and puts a mutant in place of a function that is already loaded."""

import __future__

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

from deployproof_recorder import Recorder

FUTURE_FLAGS = __future__.annotations.compiler_flag
# Generator, coroutine and asynchronous generator: code that was run at import may have asked for these.
KIND_FLAGS = 0x20 | 0x80 | 0x200
# Each of these can start the project in another interpreter.
LAUNCHERS = ("python", "pypy", "sh", "bash", "dash", "zsh", "env", "make", "uv", "xargs", "timeout", "cargo")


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
        self.functions: dict[str, list[FunctionType]] = defaultdict(list)

    def install(self) -> None:
        plain = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> Any:
            named = loader.get_filename(name)
            path = os.path.realpath(named) if named.startswith(self.tree) else named
            if path not in self.texts:
                return plain(loader, name)
            self.loaded[path] = named
            code = self.compiled(self.texts[path], named)
            self.handed_out[id(code)] = code
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        builtins.__dp__ = self.recorder  # type: ignore[attr-defined]
        sys.addaudithook(self.watch)

    def compiled(self, text: str, path: str) -> CodeType:
        """One file for each path, which counts only for the very same text."""
        if not self.is_watching:
            return compile(text, path, "exec", dont_inherit=True)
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
            self.started_python |= arguments[0].startswith("multiprocessing.popen_")
        elif event in ("os.fork", "os.forkpty", "os.system", "os.spawn"):
            self.started_python = True

    def take_notes(self) -> dict[str, Any]:
        notes = self.recorder.take() | {"unprobed": sorted(self.unprobed), "started_python": self.started_python}
        self.unprobed.clear()
        self.started_python = False
        return notes

    def find_functions(self) -> None:
        paths = {named: path for path, named in self.loaded.items()}
        for function in gc.get_objects():
            if type(function) is FunctionType and function.__code__.co_filename in paths:
                self.functions[paths[function.__code__.co_filename]].append(function)

    def mutate(self, mutant: dict[str, Any]) -> bool:
        """False if only a fresh import can give what the literal edit would."""
        path = os.path.join(self.tree, mutant["file"])
        self.texts[path] = mutant["text"]
        if path not in self.loaded:
            return True
        unit = mutant["function"]
        if unit is None:
            return False
        live = [it for it in self.functions[path] if unit["first_line"] <= it.__code__.co_firstlineno <= unit["last_line"]]
        if not live:
            return False
        flags = live[0].__code__.co_flags & FUTURE_FLAGS
        try:
            new = list(nested(compile(unit["text"], self.loaded[path], "exec", flags, dont_inherit=True)))
        except SyntaxError:
            return False
        for function in live:
            old = function.__code__
            line = old.co_firstlineno + (unit["line_shift"] if old.co_firstlineno > unit["edited_line"] else 0)
            twins = [code for code in new if (code.co_name, code.co_firstlineno) == (old.co_name, line)]
            if len(twins) != 1 or twins[0].co_freevars != old.co_freevars or (twins[0].co_flags ^ old.co_flags) & KIND_FLAGS:
                return False
            function.__code__ = twins[0]
        return True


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
