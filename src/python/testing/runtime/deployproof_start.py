"""Starts deployproof_runner.py, and lets it use the bytecode that libraries were installed with.

With a folder of its own for bytecode, Python would first compile pytest and the standard library again in each worker.
"""

import json
import os
import sys
from importlib.machinery import SourceFileLoader


def borrow_bytecode(own_folder: str, tree: str) -> None:
    plain = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        try:
            return plain(loader, path)
        except OSError:
            if not str(path).startswith(own_folder) or os.path.realpath(loader.path).startswith(tree):
                raise
        # Python still checks it against its source.
        return plain(loader, os.path.join(os.path.dirname(loader.path), "__pycache__", os.path.basename(path)))

    SourceFileLoader.get_data = get_data  # type: ignore[method-assign, assignment]


if __name__ == "__main__":
    role, plan_file, place = sys.argv[1:]
    with open(plan_file, encoding="utf-8") as file:
        plan = json.load(file)
    if sys.pycache_prefix:
        borrow_bytecode(sys.pycache_prefix, plan["tree"])
    from deployproof_runner import main

    sys.exit(main(role, plan, place))
