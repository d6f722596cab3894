//! Python projects. The tests that are ignored need `python3` with pytest, which `.ci/run` provides.

use serde_json::{Value, json};

use crate::checked::Checked;
use crate::server::{Reply, Server};
use crate::support::{BINARY, Fixture, Run, manifest};

const SHOP: &str = r#"import functools

RATE = 2 + 3
IDLE = 4 + 1

def tested(a): return a + 2
def unchecked(a): return a + 2
def uncalled(a): return a + 2
def in_child(a): return a + 2

@functools.cache
def cached(a): return a + 2

def maker(step):
    def add(a): return a + step
    return add

add_two = maker(1 + 1)

class Cart:
    @property
    def total(self):
        return self.__size() + 2

    def __size(self): return 5

def spins(a):
    while a < 3:
        a = a + 1
    return a

def in_fixture(a): return a + 2
def needs_order(a): return a + 2
def in_fork(a): return a + 2

def in_both(a): return a + 2
THREE = in_both(1)

def locks(lock, a):
    for _ in range(3 - a): lock.acquire()
"#;

const TESTS: &str = r#"import os, subprocess, sys, threading, unittest
import pytest, shop

def test_rate(): assert shop.RATE == 5
def test_tested(): assert shop.tested(1) == 3
def test_unchecked(): shop.unchecked(1)
def test_fills_cache(): shop.cached(1)
def test_reads_cache(): assert shop.cached(1) == 3
def test_closure(): assert shop.add_two(1) == 3
def test_spins(): assert shop.spins(0) == 3

def test_child():
    assert subprocess.check_output([sys.executable, "-c", "import shop; print(shop.in_child(1))"]) == b"3\n"

class Carts(unittest.TestCase):
    def test_total(self): self.assertEqual(shop.Cart().total, 7)

@pytest.fixture(scope="module")
def shared(): return shop.in_fixture(1)
def test_sets_up(shared): pass
def test_checks(shared): assert shared == 3

def test_fork():
    child = os.fork()
    if child == 0: os._exit(shop.in_fork(1))
    assert os.WEXITSTATUS(os.waitpid(child, 0)[1]) == 3

def test_agrees_with_import(): assert shop.in_both(1) == shop.THREE
def test_locks(): shop.locks(threading.Lock(), 2)

SEEN = []
def test_first(): SEEN.append(1)
def test_second(): assert shop.needs_order(1) is not None and SEEN
"#;

fn check(project: &Fixture, arguments: &[&str]) -> Checked {
    let mut command = project.program(BINARY);
    command.args(["check", "--json", "--python=python3"]).args(arguments).env("PYTHONPATH", project.root.join("src"));
    Checked::of(project, &mut command)
}

fn verdicts(checked: &Checked) -> Vec<String> {
    checked.list("mutants").iter().map(|it| format!("{} {}", it["function"], it["status"]).replace('"', "")).collect()
}

#[test]
#[ignore = "needs pytest"]
fn forks_give_the_verdicts_that_literal_edits_do() {
    let crlf = SHOP.replace('\n', "\r\n").replace("    ", "\t");
    let project = Fixture::repository(&[("src/shop/__init__.py", &crlf), ("tests/test_shop.py", TESTS)]);
    let fast = check(&project, &["--full-repo", "--operators=arithmetic"]);
    let expected = "<module> killed, <module> survived, tested killed, unchecked survived, uncalled no_coverage, \
        in_child killed, cached killed, maker.add killed, <module> killed, Cart.total killed, spins killed, \
        in_fixture killed, needs_order survived, in_fork killed, in_both survived, locks timed_out";
    assert_eq!(verdicts(&fast).join(", "), expected, "{}", fast.run);
    assert_eq!(fast.list("notices"), [""; 0]);
    let verified = check(&project, &["--full-repo", "--operators=arithmetic", "--verify", "--timeout=2"]);
    assert_eq!((verified.list("disagreements"), verified.list("mutants").len()), (&[][..], 16), "{}", verified.run);
}

#[test]
#[ignore = "needs pytest"]
fn a_mutant_that_drops_the_only_super_call_needs_no_fresh_import() {
    let source = "class Stack(list):\n    def push(self, item):\n        super().append(item)\n";
    let test = "from stack import Stack\ndef test_push():\n    stack = Stack()\n    stack.push(1)\n    assert stack\n";
    let project = Fixture::repository(&[("stack.py", source), ("test_stack.py", test)]);
    let checked = check(&project, &["--full-repo", "--operators=function_body", "--verbose"]);
    assert_eq!(verdicts(&checked), ["Stack.push killed"]);
    assert!(checked.run.stderr.contains("warm pytest") && !checked.run.stderr.contains("cold"), "{}", checked.run);
}

#[test]
#[ignore = "needs pytest"]
fn a_failure_that_only_our_order_of_tests_brings_about_earns_no_kill() {
    let source = "ITEMS = []\ndef reset(): ITEMS.clear()\ndef count(): return len(ITEMS)\n";
    // The second does less, so it meets a mutant first.
    let tests = "from shop import *\ndef test_empty():\n    reset()\n    assert count() == 0\n\
        def test_fills():\n    reset()\n    ITEMS.append(1)\n";
    let project = Fixture::repository(&[("shop.py", source), ("test_shop.py", tests)]);
    let checked = check(&project, &["--full-repo", "--operators=function_body"]);
    assert_eq!(verdicts(&checked), ["reset survived", "count killed"], "{}", checked.run);
    assert_eq!(checked.list("test_notes"), [""; 0]);
}

#[test]
#[ignore = "needs pytest"]
fn a_file_that_fails_when_it_is_collected_alone_earns_no_kill() {
    let first = "import shop\nshop.READY = True\ndef test_nothing(): pass\n";
    let second = "import shop\nassert shop.READY\ndef test_runs(): shop.add(1)\n";
    let source = "RATE = 2 + 3\ndef add(a): return a + RATE\n";
    let project = Fixture::repository(&[("shop.py", source), ("test_a.py", first), ("test_b.py", second)]);
    let checked = check(&project, &["--full-repo", "--operators=arithmetic"]);
    assert_eq!(verdicts(&checked), ["<module> survived", "add survived"], "{}", checked.run);
}

#[test]
#[ignore = "needs pytest"]
fn a_change_is_judged_and_a_weakened_test_loses_its_kills() {
    let test = "from ship import free\ndef test_free():\n    assert not free(10)\n    assert free(90)\n";
    let project =
        Fixture::repository(&[("test_ship.py", test), ("pyproject.toml", "[tool.deployproof]\nthreshold = 100\n")]);
    project.write(
        "ship.py",
        b"# coding: latin-1\ndef free(total):  # caf\xe9\n    return total >= 50 and '\xe9' == '\\xe9'  \n",
    );
    project.commit("Start");
    let first = check(&project, &["--operators=comparison"]);
    let [gap] = first.list("gaps") else { panic!("{}", first.run) };
    assert_eq!((first.run.code, &gap["kind"]), (1, &json!("untried_boundary")));
    assert!(first.run.stdout.contains("was reached with 10 and 90, never with 50"), "{}", first.run);

    project.write("test_ship.py", format!("{test}    assert free(50)\n"));
    assert_eq!(check(&project, &["--operators=comparison"]).run.code, 0);
    project.commit("Test the boundary");
    project.write("test_ship.py", test);
    assert_eq!(check(&project, &["--operators=comparison", "--base=HEAD"]).list("lost_kills").len(), 1);

    for (broken, cause) in [("def test_red(): assert 0\n", "test_red"), ("import absent\n", "absent")] {
        project.write("test_ship.py", format!("{test}{broken}"));
        let red = check(&project, &["--full-repo"]);
        let error = red.report["mutation_testing"]["collection_error"].to_string();
        assert!(red.run.code == 2 && error.contains(cause), "{}", red.run);
        assert_eq!(red.report["mutation_testing"]["notices"], json!([]));
    }
}

#[test]
fn a_cargo_project_gets_python_only_on_request() {
    let project =
        Fixture::repository(&[("Cargo.toml", &manifest("demo")), ("src/lib.rs", ""), ("tool.py", "a = b + c\n")]);
    let count = |more: &[&str]| {
        let listed = project.deployproof(&[&["list", "--full-repo", "--json"], more].concat()).exits(0).json();
        listed["mutants"].as_array().unwrap().len()
    };
    assert_eq!((count(&[]), count(&["--language=rust,python"])), (0, 1));
    assert!(project.deployproof(&["check"]).exits(0).stdout.contains("--language rust,python"));
    project.write("pyproject.toml", "[tool.deployproof]\n");
    assert_eq!(count(&[]), 1);
    assert!(project.deployproof(&["check", "--full-repo", "--python=./absent"]).exits(2).stdout.contains("--python"));
}

#[test]
fn new_packages_are_looked_up_on_pypi_and_pinned_ones_in_osv() {
    let source = "import os, helper, yaml, made_up\ntry: import optional\nexcept ImportError: pass\n";
    let project = Fixture::repository(&[("app.py", source), ("helper.py", ""), ("requirements.txt", "Old_One==1.0\n")]);
    let server = Server::start(|request| match request.target.as_str() {
        "/pypi/made-up/json" => Reply::Status(404),
        "/v1/querybatch" => Reply::Body(json!({ "results": [{ "vulns": [{ "id": "PYSEC-1" }] }] }).to_string()),
        "/v1/vulns/PYSEC-1" => {
            let affected = json!([{ "ranges": [{ "type": "ECOSYSTEM", "events": [{ "fixed": "1.2" }] }] }]);
            Reply::Body(json!({ "id": "PYSEC-1", "affected": affected }).to_string())
        }
        _ => Reply::Body(
            json!({ "releases": { "1.0": [{ "upload_time_iso_8601": "2020-01-01T00:00:00Z" }] } }).to_string(),
        ),
    });
    let mut command = project.program(BINARY);
    command.args(["check", "--no-mutation", "--json"]).env_remove("CARGO_NET_OFFLINE").env("NO_PROXY", "*");
    command.env_remove("VIRTUAL_ENV").env_remove("CONDA_PREFIX");
    let report = Run::of(command.env("DEPLOYPROOF_PYPI_URL", &server.url).env("DEPLOYPROOF_OSV_URL", &server.url))
        .exits(1)
        .json();
    let asked: Vec<String> = server.targets().into_iter().filter(|it| it.starts_with("/pypi")).collect();
    assert_eq!(asked, ["made-up", "old-one", "pip", "pyyaml"].map(|name| format!("/pypi/{name}/json")));
    let [missing] = &report["dependencies"]["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        [&missing["import_name"], &missing["status"], &missing["source_type"]],
        ["made_up", "HIGH_RISK", "import"]
    );
    assert_eq!(report["cve_vulnerabilities"]["advisories"][0]["fixed_version"], "1.2.0");
    let query = server.requests().into_iter().find(|it| it.target == "/v1/querybatch").unwrap().body;
    let wanted = json!({ "package": { "name": "old-one", "ecosystem": "PyPI" }, "version": "1.0" });
    assert_eq!(serde_json::from_str::<Value>(&query).unwrap()["queries"], json!([wanted]));
}

#[test]
#[ignore = "needs pytest"]
fn tests_are_grown_proved_and_written_once() {
    let shop = r#"class Cart:
    def __init__(self, rounds=False):
        self.prices = []
        self.rounds = rounds

    def add(self, price):
        if price > 900:
            raise ValueError("too dear")
        self.prices.append(price)

    def count_of(self, price: int):
        return sum(it == price for it in self.prices)


def ships_free(total, express=False):
    if express:
        return total == 77
    return total >= 50
"#;
    let tests = r#"import unittest

import pytest

from shop import Cart, ships_free


@pytest.mark.parametrize("total, expected", [(10, False), (90, True)])
def test_shipping(total, expected):
    assert ships_free(total) == expected


class Carts(unittest.TestCase):
    def setUp(self):
        self.cart = Cart()

    def test_add(self):
        self.cart.add(5)
        self.assertEqual(self.cart.prices, [5])
"#;
    let project = Fixture::repository(&[("src/shop/__init__.py", shop), ("tests/test_shop.py", tests)]);
    let heal = |more: &[&str]| {
        let mut command = project.program(BINARY);
        command.args(["check", "--json", "--python=python3", "--full-repo", "--operators=comparison", "--heal-tests"]);
        Run::of(command.args(more).env("PYTHONPATH", project.root.join("src")))
    };
    let first = heal(&[]).exits(1);
    assert_eq!(first.json()["mutation_testing"]["unhealed"], json!([]), "{first}");
    let written = ["tests/test_deployproof_healed.py", "tests/test_shop.py"].map(|file| project.read(file));
    assert!(written[0].starts_with("from shop import ships_free\n\n\n# Kills"), "{}", written[0]);
    for part in [
        "def test_ships_free_at_exactly_50():",
        ", express=True)",
        "        self.cart.add(900)",
        "self.cart.count_of(5)",
    ] {
        assert!(written.concat().contains(part), "{part} is not in\n{}", written.concat());
    }
    heal(&["--no-cache", "--threshold=100"]).exits(0);
    assert_eq!(project.read("tests/test_shop.py"), written[1]);
}
