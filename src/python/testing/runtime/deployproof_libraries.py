"""Stops a session just before it imports the project, and loads the libraries that the project and its tests will want."""

import contextlib
import importlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from typing import Any


class NeedsProject(BaseException):
    """No `except ImportError` may take this for a missing package."""


def loaded(tree: str) -> list[str]:
    """The modules that came from files outside `tree`."""
    specs = ((name, vars(it).get("__spec__")) for name, it in list(sys.modules.items()) if type(it) is type(sys))
    return [name for name, spec in specs if spec and spec.name == name and spec.has_location and not spec.origin.startswith(tree)]


def before_project(tree: str, libraries: list[str], pause: Callable[[], None]) -> Callable[[], None]:
    """Calls `pause` once: before the first import from `tree`, or else when the function that is returned is called."""
    plain, is_loading, has_paused = SourceFileLoader.get_code, False, False

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if not has_paused and os.path.realpath(loader.get_filename(name)).startswith(tree):
            if is_loading:
                raise NeedsProject
            # It is still empty, so no library may get hold of it.
            module = sys.modules.pop(name, None)
            stop({name: module} if module else {})
            # The request may have brought a loader of its own.
            return SourceFileLoader.get_code(loader, name)
        return plain(loader, name)

    def stop(held_back: "dict[str, Any] | None" = None) -> None:
        nonlocal is_loading, has_paused
        if not has_paused:
            is_loading = True
            load(libraries)
            sys.modules.update(held_back or {})
            has_paused = True
            pause()

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    return stop


def load(libraries: list[str]) -> None:
    given_up = set()
    for name in libraries:
        if name not in sys.modules and name.partition(".")[0] not in given_up:
            before = set(sys.modules)
            with contextlib.suppress(Exception, NeedsProject, SystemExit):
                importlib.import_module(name)
                continue
            given_up.add(name.partition(".")[0])
            # A package that is imported again would lack the parts of it that are left.
            for part in sorted(set(sys.modules) - before):
                if "." in part and part.rpartition(".")[0] not in sys.modules:
                    del sys.modules[part]
