"""Describes the interpreter, and says where it would find the modules that are named. None of them is imported."""

import importlib.util
import json
import os
import sys


def place_of(name: str) -> "str | None":
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return os.path.realpath(spec.origin) if spec and spec.origin and spec.has_location else None


sys.path[:] = [folder for folder in sys.path if folder]
libraries = [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)]
print(
    json.dumps(
        {
            "version": sys.version_info[:3],
            "search_path": [os.path.realpath(folder) for folder in sys.path if folder not in libraries],
            "installed": sorted(name for folder in libraries for name in os.listdir(folder) if name.endswith("-info")),
            "places": {name: place for name in sys.argv[1:] if (place := place_of(name))},
        }
    )
)
