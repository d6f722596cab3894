"""Lays out the corpus, and runs and times commands. Shared by the scripts beside it."""

import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
WORK = Path(tempfile.gettempdir()) / "deployproof-bench"
CORPUS = ["shlex@2.0.1", "strsim@0.11.1", "semver@1.0.28", "humantime@2.4.0", "fixedbitset@0.5.9", "textwrap@0.16.4", "url@2.5.9"]
PEERS = {"cargo-mutants": "27.1.0", "cargo-gamma": "0.4.0"}
PEER_DATA_KB = 2_000_000
DETECTED, MISSED = {"killed", "timed_out"}, {"survived", "no_coverage"}


@dataclass
class Timed:
    seconds: float
    output: str
    finished: bool
    # The most that the command's own process held, without its children.
    peak_mb: float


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
        start = time.perf_counter()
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

        threading.Thread(target=watch, daemon=True).start()
        process.wait()
        seconds = (stopped or time.perf_counter()) - start
        done.set()
        output.seek(0)
        return Timed(seconds, output.read().decode(errors="replace"), stopped is None, peak)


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
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for arguments in (["init", "--quiet"], ["add", "--all"], [*identity, "commit", "--quiet", "--message=start"]):
        shell(["git", *arguments], folder)


def lay_out(crate: str, work: Path) -> Path:
    """A published crate as a repository of one commit, with its tests built."""
    name, version = crate.split("@")
    folder = work / name
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            shell(["cargo", "init", "--quiet", "--lib", "--vcs=none", "--name=fetcher"], Path(scratch))
            shell(["cargo", "add", "--quiet", f"{name}@={version}"], Path(scratch))
            packages = json.loads(shell(["cargo", "metadata", "--quiet", "--format-version=1"], Path(scratch)))["packages"]
        manifest = next(each["manifest_path"] for each in packages if (each["name"], each["version"]) == (name, version))
        shutil.copytree(Path(manifest).parent, folder, ignore=shutil.ignore_patterns("Cargo.toml.orig", ".cargo-ok"))
        commit_all(folder)
    shell(["git", "checkout", "--quiet", "."], folder)
    timed(["cargo", "test", "--no-run"], folder)
    return folder


def check(binary: Path, folder: Path, cache: Path, arguments: list[str]) -> tuple[Timed, dict]:
    """The run, and the `mutation_testing` part of its report."""
    run = timed([str(binary), "check", "--json", "--offline", f"--cache-dir={cache}", *arguments], folder)
    testing = json.loads(run.output)["mutation_testing"]
    if testing["collection_error"]:
        raise SystemExit(f"{folder.name}: {testing['collection_error']}")
    return run, testing
