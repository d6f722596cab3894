//! Risky code, mocks and control flow in Python.

mod rules;
mod sast;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};

use super::context::{Hit, Kind, Rule};
use super::control_flow::UNREACHABLE;
use super::sast::SECRET_WORDS;
use crate::base::model::Severity;
use crate::base::text::{is_one_of, words};
use crate::python::syntax::{Parsed, dotted, range};
use crate::python::{is_logging, is_test_file};
use crate::scan::source::Source;

const MOCK_LIBRARIES: &str = "unittest.mock mock pytest_mock responses requests_mock flexmock";
const MOCK_CLASSES: &str = "Mock MagicMock AsyncMock PropertyMock NonCallableMock create_autospec";
/// Words in an expression that takes something from outside the program.
const OUTSIDE: &str = "request input argv recv query_params";
/// Libraries load plugins, templates and their own caches with these, from whatever their caller names.
const LOADERS: &str = "exec __import__ pickle.load marshal.load";

pub(super) fn hits(source: &Source) -> Result<Vec<Hit>, String> {
    let parsed = Parsed::new(source.text)?;
    let (imports, from_outside, from_caller, hits) = Default::default();
    let mut walker =
        Walker { parsed: &parsed, is_test: is_test_file(source.path), imports, from_outside, from_caller, hits };
    walker.visit_body(parsed.body());
    Ok(walker.hits)
}

struct Walker<'a> {
    parsed: &'a Parsed<'a>,
    is_test: bool,
    /// What each imported name stands for.
    imports: HashMap<&'a str, String>,
    /// The function's variables that hold outside input, and the parameters of a public function.
    from_outside: HashSet<&'a str>,
    from_caller: HashSet<&'a str>,
    hits: Vec<Hit>,
}

impl<'a> Walker<'a> {
    fn report(&mut self, kind: Kind, extent: Range<usize>) {
        self.hits.push(Hit { kind, at: extent.start, extent });
    }

    fn report_mock(&mut self, mock_type: &'static str, what: &str, extent: Range<usize>) {
        if self.is_test {
            self.report(Kind::Mock { mock_type, what: what.to_owned() }, extent);
        }
    }

    fn full_name(&self, expression: &Expr) -> String {
        let name = dotted(expression);
        let first = name.split('.').next().unwrap_or_default();
        self.imports.get(first).map_or(name.clone(), |path| name.replacen(first, path, 1))
    }

    fn mentions(&self, expression: &Expr, is_meant: impl Fn(&str) -> bool) -> bool {
        self.parsed.tokens(range(expression)).any(|token| is_meant(&self.parsed.text[token]))
    }

    fn is_from_outside(&self, expression: &Expr) -> bool {
        self.mentions(expression, |word| is_one_of(word, OUTSIDE) || self.from_outside.contains(word))
    }

    /// A rule fails the gate only where the danger can come from outside. Libraries call these functions by design.
    fn severity(&self, name: &str, rule: &Rule, argument: Option<&Expr>) -> Severity {
        let is_open_to_callers = ![rules::HTML.id, rules::PATH.id].contains(&rule.id) && !is_one_of(name, LOADERS);
        let is_exposed = |it: &Expr| {
            self.is_from_outside(it) || is_open_to_callers && self.mentions(it, |word| self.from_caller.contains(word))
        };
        if !self.is_test && argument.is_none_or(is_exposed) {
            rule.severity
        } else {
            rule.severity.min(Severity::Medium)
        }
    }

    fn import(&mut self, module: Option<&str>, alias: &'a ast::Alias) {
        let path = module.map_or(alias.name.to_string(), |module| format!("{module}.{}", alias.name));
        if is_one_of(&path, MOCK_LIBRARIES) || module.is_some_and(|module| is_one_of(module, MOCK_LIBRARIES)) {
            self.report_mock("mock_import", &path, range(alias));
        }
        self.imports.insert(alias.asname.as_ref().unwrap_or(&alias.name).as_str(), path);
    }

    fn function(&mut self, statement: &'a Stmt, function: &'a ast::StmtFunctionDef) {
        let parameters = || function.parameters.iter().map(|it| it.name()).filter(|it| !is_one_of(it, "self cls"));
        for name in parameters() {
            match name.as_str() {
                "mocker" => self.report_mock("mocker_fixture", name, range(name)),
                "monkeypatch" => self.report_mock("monkeypatch_fixture", name, range(name)),
                _ => {}
            }
        }
        let is_route = function.decorator_list.iter().filter_map(|it| it.expression.as_call_expr()).any(|call| {
            dotted(&call.func)
                .rsplit_once('.')
                .is_some_and(|(_, last)| is_one_of(last, "route get post put patch delete"))
        });
        let names = |holds: bool| parameters().filter(|_| holds).map(|it| it.as_str()).collect();
        let outside = std::mem::replace(&mut self.from_outside, names(is_route));
        let caller = std::mem::replace(&mut self.from_caller, names(!function.name.starts_with('_')));
        visitor::walk_stmt(self, statement);
        (self.from_outside, self.from_caller) = (outside, caller);
    }

    fn assignment(&mut self, target: &'a Expr, value: &Expr) {
        if self.is_from_outside(value) {
            self.from_outside.extend(target.as_name_expr().map(|name| name.id.as_str()));
        }
        let is_secret = dotted(target).to_lowercase().split(['.', '_']).any(|word| is_one_of(word, SECRET_WORDS));
        let is_random =
            |word: &str| self.imports.get(word).is_some_and(|path| path.split('.').next() == Some("random"));
        if is_secret && self.mentions(value, is_random) && !self.parsed.source(value).contains("SystemRandom") {
            self.report(Kind::Risk(&rules::WEAK_RANDOMNESS, rules::WEAK_RANDOMNESS.severity), range(value));
        }
    }
}

impl<'a> Visitor<'a> for Walker<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let leaves = |it: &Stmt| matches!(it, Stmt::Return(_) | Stmt::Raise(_) | Stmt::Break(_) | Stmt::Continue(_));
        // A `yield` after a `return` is how an empty generator is written.
        let is_code = |it: &&Stmt| !it.as_expr_stmt().is_some_and(|it| it.value.is_yield_expr());
        if let Some(dead) = body.iter().skip_while(|it| !leaves(it)).nth(1).filter(is_code) {
            self.report(Kind::Flow(&UNREACHABLE), range(dead));
        }
        body.iter().for_each(|statement| self.visit_stmt(statement));
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(it) => return self.function(statement, it),
            Stmt::Import(it) => it.names.iter().for_each(|alias| self.import(None, alias)),
            Stmt::ImportFrom(it) => {
                it.names.iter().for_each(|alias| self.import(Some(it.module.as_deref().unwrap_or_default()), alias))
            }
            Stmt::Assign(it) => it.targets.iter().for_each(|target| self.assignment(target, &it.value)),
            Stmt::AnnAssign(it) => it.value.iter().for_each(|value| self.assignment(&it.target, value)),
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(it) = handler;
        let is_idle = |it: &Stmt| {
            is_logging(it) || it.is_pass_stmt() || it.as_expr_stmt().is_some_and(|it| it.value.is_literal_expr())
        };
        let is_broad =
            |kinds: &Expr| words(self.parsed.source(kinds)).any(|word| is_one_of(word, "Exception BaseException"));
        let raises = self.parsed.tokens(range(it)).any(|token| &self.parsed.text[token] == "raise");
        if it.type_.is_none() && !raises {
            self.report(Kind::Flow(&rules::BARE_EXCEPT), range(it));
        }
        if it.type_.as_deref().is_none_or(is_broad) && it.body.iter().all(is_idle) {
            self.report(Kind::Flow(&rules::SWALLOWED), range(it));
        }
        visitor::walk_except_handler(self, handler);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Call(call) = expression {
            let (name, written) = (self.full_name(&call.func), dotted(&call.func));
            if let Some((rule, argument)) = sast::broken_by(&name, call) {
                self.report(Kind::Risk(rule, self.severity(&name, rule, argument)), range(call));
            }
            let is_decorator = self.parsed.text[..range(call).start].ends_with('@');
            let mock_type = match name.split('.').next().unwrap_or_default() {
                "mocker" => Some("mocker_call"),
                "monkeypatch" => Some("monkeypatch_call"),
                _ if name.contains("mock.patch") => Some(if is_decorator { "patch_decorator" } else { "patch_call" }),
                _ => name.rsplit('.').next().filter(|it| is_one_of(it, MOCK_CLASSES)).map(|_| "mock_instantiation"),
            };
            mock_type.into_iter().for_each(|mock_type| self.report_mock(mock_type, &written, range(call)));
        }
        visitor::walk_expr(self, expression);
    }
}

#[test]
fn each_rule_has_its_hit_and_its_near_miss() {
    let cases = [
        ("def f(a): eval(a)", "001 CRITICAL"),
        ("def _f(a): eval(a); eval('1')\ndef g(a): __import__(a)", "001 MEDIUM, 001 MEDIUM"),
        ("from os import system as run\nb = input()\nrun('ls ' + b)", "002 CRITICAL"),
        ("def f(a): subprocess.run(a, shell=True); subprocess.run([a])", "003 HIGH"),
        ("pickle.loads(request.data)", "004 CRITICAL"),
        ("def f(a): yaml.load(a); yaml.load(a, Loader=yaml.SafeLoader)", "005 HIGH"),
        ("def f(a): db.execute(f'select {a}'); db.execute('select ?', a)", "006 HIGH"),
        ("def f(a): Markup(a); Markup(request.args['a'])", "007 MEDIUM, 007 HIGH"),
        ("@app.get('/<a>')\ndef f(a): open('x/%s' % a); open(a)", "008 HIGH"),
        ("hashlib.md5(a); hashlib.sha1(a, usedforsecurity=False)", "009 MEDIUM"),
        ("requests.get(a, verify=False); app.run(debug=True); asyncio.run(a, debug=True)", "010 HIGH, 011 HIGH"),
        ("import random\napi_token = random.random(); monkey = random.random()", "012 MEDIUM"),
        ("import xml.etree.ElementTree as ET\nET.parse(a)", "013 MEDIUM"),
        (
            "try: a\nexcept Exception: log.error(a)\nexcept KeyError: pass\nexcept: b()",
            "swallowed_exception, bare_except",
        ),
        ("def f():\n return\n g()\ndef h():\n return\n yield", "unreachable_code"),
        (
            "from unittest.mock import patch\n@patch('a')\ndef test(mocker): Mock(); mocker.spy(); client.patch()",
            "mock_import, mocker_fixture, patch_decorator, mock_instantiation, mocker_call",
        ),
    ];
    for (text, expected) in cases {
        let path = if text.contains("def test") { "test_a.py" } else { "a.py" };
        let show = |hit: Hit| match hit.kind {
            Kind::Risk(rule, severity) => format!("{} {}", &rule.id[8..], severity),
            Kind::Mock { mock_type, .. } => mock_type.to_owned(),
            Kind::Flow(fault) => fault.rule.to_owned(),
        };
        let found: Vec<String> = hits(&Source::new(path.into(), text)).unwrap().into_iter().map(show).collect();
        assert_eq!(found.join(", "), expected, "{text}");
    }
}
