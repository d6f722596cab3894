"""Lays out the corpus, and runs and times commands. Shared by the scripts beside it."""

import ctypes
import json
import math
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
WORK = Path(tempfile.gettempdir()) / "deployproof-bench"
CORPUS = ["shlex@2.0.1", "strsim@0.11.1", "semver@1.0.28", "humantime@2.4.0", "fixedbitset@0.5.9", "textwrap@0.16.4", "url@2.5.9"]
# Each with the features that its suite needs.
CHANGES: dict[str, list[str]] = {
    "arrayvec@0.7.8..0.7.9": [],
    "bitflags@2.12.1..2.13.0": [],
    "bytes@1.12.0..1.12.1": [],
    "csv@1.3.1..1.4.0": [],
    "globset@0.4.18..0.4.19": [],
    "heapless@0.9.2..0.9.3": [],
    "hexyl@0.15.0..0.16.0": [],
    "ignore@0.4.31..0.4.32": [],
    "lexopt@0.3.1..0.3.2": [],
    "mini-redis@0.4.0..0.4.1": [],
    "serde_repr@0.1.16..0.1.17": [],
    "tokio-util@0.7.19..0.7.20": ["--features=full"],
}
PEERS = {"cargo-mutants": "27.1.0", "cargo-gamma": "0.4.0"}
PEER_DATA_KB = 2_000_000
PR_SET_CHILD_SUBREAPER = 36
DETECTED, MISSED = {"killed", "timed_out"}, {"survived", "no_coverage"}


@dataclass
class Timed:
    seconds: float
    output: str
    finished: bool
    code: int
    # The most that the command's own process held, without its children.
    peak_mb: float
    # The CPU time of the whole machine meanwhile, since a command's own count misses its orphans.
    busy_seconds: float
    # That of the command and all that it started. Its orphans count only after `adopt_orphans`.
    cpu_seconds: float


def busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def adopt_orphans() -> None:
    """From now on, what a command leaves running is ended with it, and counts towards its CPU time."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def cpu_of_children() -> float:
    """Ends those that are left."""
    while orphans := [int(each) for path in Path("/proc/self/task").glob("*/children") for each in path.read_text().split()]:
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def own_peak_mb(process: int) -> float:
    try:
        lines = Path(f"/proc/{process}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0)


def timed(
    command: list[str], folder: Path, limit: float = 3600, data_kb: int | None = None, may_stop: Callable[[], bool] = lambda: True
) -> Timed:
    """Runs `command` to its end, or until `limit` has passed and `may_stop` agrees."""

    def cap() -> None:
        if data_kb:
            resource.setrlimit(resource.RLIMIT_DATA, (data_kb * 1024, data_kb * 1024))

    environment = os.environ | {"CARGO_NET_OFFLINE": "true", "RUST_BACKTRACE": "0", "NO_COLOR": "1"}
    with tempfile.TemporaryFile() as output:
        cpu, start, busy = cpu_of_children(), time.perf_counter(), busy_seconds()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL,
            preexec_fn=cap, start_new_session=True,
        )
        peak, stopped, done = 0.0, None, threading.Event()

        def watch() -> None:
            nonlocal peak, stopped
            while not done.wait(0.05):
                peak = max(peak, own_peak_mb(process.pid))
                if time.perf_counter() - start > limit and may_stop():
                    stopped = time.perf_counter()
                    os.killpg(process.pid, signal.SIGINT)
                    if not done.wait(10):
                        os.killpg(process.pid, signal.SIGKILL)
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        process.wait()
        seconds = (stopped or time.perf_counter()) - start
        done.set()
        watcher.join()
        cpu, busy = cpu_of_children() - cpu, busy_seconds() - busy
        output.seek(0)
        return Timed(seconds, output.read().decode(errors="replace"), stopped is None, process.returncode, peak, busy, cpu)


def shell(command: list[str], folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def release_binary() -> Path:
    shell(["cargo", "build", "--release", "--locked"], REPOSITORY)
    metadata = json.loads(shell(["cargo", "metadata", "--no-deps", "--format-version=1"], REPOSITORY))
    return Path(metadata["target_directory"]) / "release" / "deployproof"


def install_peers(work: Path) -> None:
    os.environ["PATH"] = f"{work / 'peers' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    for name, version in PEERS.items():
        shell(["cargo", "install", "--quiet", "--locked", f"--root={work / 'peers'}", f"{name}@{version}"], work)


def commit_all(folder: Path) -> None:
    with open(folder / ".gitignore", "a") as ignored:
        ignored.write("\n/target\n/mutants.out*\n")
    shell(["cargo", "fetch", "--quiet"], folder)
    commit(folder)


def commit(folder: Path) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for arguments in (["init", "--quiet"], ["add", "--all"], [*identity, "commit", "--quiet", "--message=start"]):
        shell(["git", *arguments], folder)


def source_of(name: str, version: str) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        shell(["cargo", "init", "--quiet", "--lib", "--vcs=none", "--name=fetcher"], Path(scratch))
        shell(["cargo", "add", "--quiet", f"{name}@={version}"], Path(scratch))
        packages = json.loads(shell(["cargo", "metadata", "--quiet", "--format-version=1"], Path(scratch)))["packages"]
    return Path(next(each["manifest_path"] for each in packages if (each["name"], each["version"]) == (name, version))).parent


def lay_out(crate: str, work: Path, features: Sequence[str] = ()) -> Path:
    """NAME@VERSION, or NAME@OLD..NEW, as a repository with a commit for each release and with its tests built."""
    name, versions = crate.split("@")
    folder = work / (crate if ".." in versions else name)
    for version in [] if folder.exists() else versions.split(".."):
        if folder.exists():
            shell(["git", "rm", "-rq", "."], folder)
        shutil.copytree(source_of(name, version), folder, ignore=shutil.ignore_patterns("Cargo.toml.orig", ".cargo-ok"), dirs_exist_ok=True)
        commit_all(folder)
    shell(["git", "checkout", "--quiet", "."], folder)
    timed(["cargo", "test", "--no-run", *features], folder)
    return folder


def fresh_cache(work: Path) -> Path:
    shutil.rmtree(work / "cache", ignore_errors=True)
    return work / "cache"


def judged(testing: dict) -> int:
    return sum(mutant["status"] in DETECTED | MISSED for mutant in testing["mutants"])


def check(binary: Path, folder: Path, cache: Path, arguments: list[str]) -> tuple[Timed, dict]:
    """The run, and the `mutation_testing` part of its report."""
    run = timed([str(binary), "check", "--json", "--offline", f"--cache-dir={cache}", *arguments], folder)
    testing = json.loads(run.output)["mutation_testing"]
    if testing["collection_error"]:
        raise SystemExit(f"{folder.name}: {testing['collection_error']}")
    return run, testing


def show(title: str, rows: dict[str, dict], summary: dict) -> None:
    columns = list(next(iter(rows.values())))
    cell = lambda value: f"{value:.{max(0, 2 - int(math.log10(max(value, 1))))}f}" if isinstance(value, float) else str(value)
    figures = lambda name: [row[name] for row in rows.values() if row[name] is not None]
    totals = {name: how(figures(name)) for name, how in summary.items() if figures(name)}
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for name, row in [*rows.items(), *([("all", totals)] if totals else [])]:
        print(f"| {name} | {' | '.join(cell(row.get(column, '')) for column in columns)} |", flush=True)
