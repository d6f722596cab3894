"""What probes call. It notes which places a test reached, and what conditions and comparisons gave there."""

import operator
import os
from typing import Any

# What was seen at a site. `testing/protocol.rs` has the same bits.
TRUE, FALSE, LESS, EQUAL, GREATER, OTHER = 1, 2, 4, 8, 16, 32

COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
NUMBERS = (int, float, bool)
LARGEST_NUMBER = 2**63


class Recorder:
    def __init__(self) -> None:
        self.reached: set[int] = set()
        self.entered: set[int] = set()
        self.seen: dict[int, int] = {}
        self.nearest: dict[tuple[int, int], tuple[float, float, float]] = {}
        # Both give None, and add no frame to the stack.
        self.at = self.reached.add
        self.enter = self.entered.add

    def truth(self, site: int, value: object) -> bool:
        result = bool(value)
        self.seen[site] = self.seen.get(site, 0) | (TRUE if result else FALSE)
        return result

    def compare(self, site: int, left: Any, sign: int, right: Any) -> Any:
        """Only built-in numbers and texts are ordered here, since any other type may run code of its own."""
        kind, order = type(left), OTHER
        are_numbers = kind in NUMBERS and type(right) in NUMBERS
        if are_numbers or (kind is type(right) and (kind is str or kind is bytes)):
            order = LESS if left < right else GREATER if left > right else EQUAL if left == right else OTHER
            if are_numbers and -LARGEST_NUMBER < left < LARGEST_NUMBER and -LARGEST_NUMBER < right < LARGEST_NUMBER:
                distance, best = abs(left - right), self.nearest.get((site, order))
                if best is None or distance < best[0]:
                    self.nearest[site, order] = (distance, left + 0, right + 0)
        self.seen[site] = self.seen.get(site, 0) | order
        return COMPARISONS[sign](left, right)

    def take(self) -> dict[str, Any]:
        """All that has been noted, which is then forgotten."""
        notes = {
            "sites": {site: self.seen.get(site, 0) for site in self.reached | self.seen.keys()},
            "functions": sorted(self.entered),
            "nearest": [[site, order, left, right] for (site, order), (_, left, right) in self.nearest.items()],
        }
        for table in (self.reached, self.entered, self.seen, self.nearest):
            table.clear()
        return notes


class ForkRecorder:
    """In a process that a test has forked. It may be ended at any time, so each new note goes to a file at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.noted: set[tuple[str, int]] = set()

    def note(self, kind: str, number: int = 0) -> None:
        if (kind, number) not in self.noted:
            self.noted.add((kind, number))
            file = os.open(self.path, os.O_WRONLY | os.O_APPEND)
            os.write(file, f"{kind} {number}\n".encode())
            os.close(file)

    def at(self, site: int) -> None:
        self.note("site", site)

    def enter(self, function: int) -> None:
        self.note("function", function)

    def truth(self, site: int, value: object) -> bool:
        return bool(value)

    def compare(self, site: int, left: Any, sign: int, right: Any) -> Any:
        self.note("site", site)
        return COMPARISONS[sign](left, right)


def add_notes_of_forks(path: str, notes: dict[str, Any]) -> None:
    """Moves what `ForkRecorder`s have written into `notes`."""
    with open(path, "r+", encoding="ascii") as file:
        written = [line.split() for line in file]
        file.truncate(0)
    notes["sites"] |= {int(number): notes["sites"].get(int(number), 0) | OTHER for kind, number in written if kind == "site"}
    notes["functions"] += [int(number) for kind, number in written if kind == "function"]
    notes["started_python"] |= ["unseen", "0"] in written
