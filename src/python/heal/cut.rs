//! Cuts an existing test into a template. Each case of a parametrized test gives one.

use std::collections::BTreeSet;
use std::ops::Range;

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{CmpOp, Expr, Stmt, StmtFunctionDef, UnaryOp};

use super::interface::Interface;
use super::literals::{LiteralFinder, value_of};
use crate::base::text::{indentation, words};
use crate::heal::random::TAME;
use crate::heal::template::{Code, Literals, Step, StepKind, Template};
use crate::python::syntax::{Parsed, dotted, range, without_docstring};

/// Stands for the subject in the condition of an assertion.
pub const SUBJECT: &str = "_deployproof_subject";
const MOST_CASES: usize = 3;
/// unittest's assertions, each as a condition on its subject and its second argument.
const ASSERTIONS: [(&str, &str); 6] = [
    ("self.assertEqual", " == "),
    ("self.assertIs", " is "),
    ("self.assertNotEqual", " != "),
    ("self.assertTrue", ""),
    ("self.assertFalse", " in (False, None, 0)"),
    ("self.assertIsNone", " is None"),
];

/// The text of a test around its name and its steps, with its `def` at the margin.
#[derive(Clone, Default)]
pub struct Frame {
    pub decorators: String,
    pub is_async: bool,
    pub parameters: Vec<String>,
    /// One level of indentation.
    pub unit: String,
    /// How far each step is indented. Those that are added stand as deep as the last.
    pub margins: Vec<String>,
    pub uses_unittest: bool,
}

struct Cutter<'a> {
    text: &'a str,
    checkers: &'a BTreeSet<String>,
    literals: Literals<'a>,
    template: Template,
    frame: Frame,
}

/// `text` is one test, at the margin. Empty if it is skipped, takes random inputs, or has cases that are not written out.
pub fn cut(text: &str, checkers: &BTreeSet<String>, interface: &Interface) -> Vec<(Template, Frame)> {
    let Ok(parsed) = Parsed::new(text) else { return Vec::new() };
    let [Stmt::FunctionDef(definition)] = parsed.body() else { return Vec::new() };
    (0..MOST_CASES).map_while(|case| cut_case(&parsed, definition, case, checkers, interface)).collect()
}

fn cut_case(
    parsed: &Parsed,
    definition: &StmtFunctionDef,
    case: usize,
    checkers: &BTreeSet<String>,
    interface: &Interface,
) -> Option<(Template, Frame)> {
    let (text, body) = (parsed.text, without_docstring(&definition.body));
    let (mut frame, mut given, mut most_cases) =
        (Frame { is_async: definition.is_async, ..Frame::default() }, Vec::new(), 1);
    for decorator in &definition.decorator_list {
        let written = parsed.source(decorator);
        match &decorator.expression {
            _ if words(written).take(4).any(|word| ["given", "skip", "xfail", "expectedFailure"].contains(&word)) => {
                return None;
            }
            Expr::Call(call) if dotted(&call.func).ends_with("parametrize") => {
                let [names, cases] = &*call.arguments.args else { return None };
                let (names, cases): (Vec<&str>, _) = (words(parsed.source(names)).collect(), elements(cases)?);
                most_cases = most_cases.max(cases.len());
                let spread = || case * (cases.len() - 1) / (MOST_CASES - 1);
                let chosen = cases.get(if cases.len() <= MOST_CASES { case % cases.len().max(1) } else { spread() })?;
                let values = match chosen {
                    Expr::Call(call) if dotted(&call.func).ends_with(".param") => &*call.arguments.args,
                    _ if names.len() == 1 => std::slice::from_ref(chosen),
                    _ => elements(chosen)?,
                };
                given.extend(names.into_iter().zip(values));
            }
            _ => frame.decorators += &format!("{written}\n"),
        }
    }
    if case >= most_cases {
        return None;
    }
    let names = definition.parameters.iter_non_variadic_params().map(|it| it.name().as_str());
    frame.parameters = names.filter(|name| given.iter().all(|(given, _)| given != name)).map(str::to_owned).collect();
    frame.uses_unittest = text.contains("self.assert");
    frame.unit = margin_of(text, body.first()?).unwrap_or("    ").to_owned();

    let mut finder = LiteralFinder { interface, literals: Literals::of(text) };
    for (name, value) in &given {
        finder.within((*name).to_owned(), |finder| finder.visit_expr(value));
    }
    finder.visit_body(body);
    let (template, margin) =
        (Template { origin: definition.name.to_string(), ..Template::default() }, frame.unit.clone());
    let fixtures: Vec<String> = frame.parameters.iter().filter(|it| *it != "self").cloned().collect();
    let mut cutter = Cutter { text, checkers, literals: finder.literals, template, frame };
    for (name, value) in given {
        let is_bare = matches!(value, Expr::Tuple(it) if !it.parenthesized) || text[range(value)].contains('\n');
        let code = cutter
            .code(range(value))
            .between(&format!("{name} = {}", if is_bare { "(" } else { "" }), if is_bare { ")" } else { "" });
        code.slots().for_each(|slot| cutter.template.slots[slot].is_expected = name.starts_with("expect"));
        cutter.push(StepKind::Binding(vec![name.to_owned()]), code, 0, &margin);
    }
    let own = text.split("self.").skip(1).filter_map(|rest| Some((words(rest).next()?, rest)));
    let attributes =
        own.filter(|(name, rest)| !rest[name.len()..].starts_with('(')).map(|(name, _)| format!("self.{name}"));
    cutter.view(fixtures.into_iter().chain(attributes).collect::<BTreeSet<String>>(), &margin);
    cutter.block(body, &margin);
    Some((cutter.template, cutter.frame))
}

fn elements(expression: &Expr) -> Option<&[Expr]> {
    match expression {
        Expr::List(it) => Some(&it.elts),
        Expr::Tuple(it) => Some(&it.elts),
        _ => None,
    }
}

/// `None` if the statement does not start its line.
fn margin_of<'a>(text: &'a str, statement: &Stmt) -> Option<&'a str> {
    text[..range(statement).start].rsplit('\n').next().filter(|before| indentation(before) == *before)
}

fn bound_names(target: &Expr) -> Option<Vec<String>> {
    match target {
        Expr::Name(it) => Some(vec![it.id.to_string()]),
        _ => Some(elements(target)?.iter().map(bound_names).collect::<Option<Vec<_>>>()?.concat()),
    }
}

fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::NoneLiteral(_) => true,
        Expr::Dict(it) => it.items.iter().all(|item| is_constant(&item.value)),
        Expr::Set(it) => it.elts.iter().all(is_constant),
        _ => value_of(expression).is_some() || elements(expression).is_some_and(|all| all.iter().all(is_constant)),
    }
}

impl Cutter<'_> {
    fn code(&mut self, bytes: Range<usize>) -> Code {
        self.template.code(bytes, &mut self.literals)
    }

    fn push(&mut self, kind: StepKind, code: Code, most: usize, margin: &str) {
        self.template.steps.push(Step { kind, code, most });
        self.frame.margins.push(margin.to_owned());
    }

    fn add(&mut self, kind: StepKind, bytes: Range<usize>, most: usize, margin: &str) {
        let code = self.code(bytes);
        self.push(kind, code, most, margin);
    }

    fn view(&mut self, names: impl IntoIterator<Item = String>, margin: &str) {
        names.into_iter().for_each(|name| self.push(StepKind::View, Code::text(name), 1, margin));
    }

    fn block(&mut self, body: &[Stmt], margin: &str) {
        for (index, statement) in body.iter().enumerate() {
            let bytes = range(statement);
            let asserts = |code: &str| {
                words(code).any(|it| {
                    it.starts_with("assert") || ["raises", "warns"].contains(&it) || self.checkers.contains(it)
                })
            };
            let is_check = asserts(&self.text[bytes.clone()]);
            match statement {
                Stmt::With(it)
                    if index + 1 == body.len()
                        && let header = self.text[bytes.start..range(&it.body[0]).start].trim_end()
                        && header.ends_with(':')
                        && !asserts(header)
                        && let Some(inner) = margin_of(self.text, &it.body[0]) =>
                {
                    self.add(StepKind::Opening, bytes.start..bytes.start + header.len(), 0, margin);
                    let names = it.items.iter().filter_map(|item| bound_names(item.optional_vars.as_ref()?));
                    self.view(names.flatten(), inner);
                    return self.block(&it.body, inner);
                }
                Stmt::Assign(it) if let Some(names) = bound_names(&it.targets[0]) => {
                    self.add(StepKind::Binding(names.clone()), bytes, 0, margin);
                    self.view(names, margin);
                }
                Stmt::FunctionDef(it) => self.add(StepKind::Binding(vec![it.name.to_string()]), bytes, 0, margin),
                Stmt::ClassDef(it) => self.add(StepKind::Binding(vec![it.name.to_string()]), bytes, 0, margin),
                Stmt::Import(_) | Stmt::ImportFrom(_) => {
                    let names = words(&self.text[bytes.clone()]).map(str::to_owned).collect();
                    self.add(StepKind::Binding(names), bytes, 0, margin);
                }
                _ if let Some(kind) = self.assertion(statement) => self.add(kind, bytes, 1, margin),
                Stmt::Expr(it) if !is_check => {
                    // The test throws this result away.
                    self.add(StepKind::Call, range(&*it.value), 1, margin);
                    self.add(StepKind::Action, bytes, TAME as usize, margin);
                }
                _ => {
                    if let Stmt::With(it) = statement
                        && let [Stmt::Expr(only)] = &it.body[..]
                        && is_check
                    {
                        self.add(StepKind::Call, range(&*only.value), 1, margin);
                    }
                    self.add(if is_check { StepKind::Check } else { StepKind::Action }, bytes, 1, margin);
                    let items = statement.as_with_stmt().into_iter().flat_map(|it| &it.items);
                    let caught = items.filter(|it| self.text[range(&it.context_expr)].starts_with("pytest.raises"));
                    let names: Vec<String> =
                        caught.filter_map(|it| Some(format!("{}.value", dotted(it.optional_vars.as_ref()?)))).collect();
                    self.view(names, margin);
                }
            }
        }
    }

    fn assertion(&mut self, statement: &Stmt) -> Option<StepKind> {
        let (subject, other, [before, after]): (&Expr, Option<&Expr>, [String; 2]) = match statement {
            Stmt::Assert(it) => match &*it.test {
                Expr::Compare(it) if let ([sign], [right]) = (&*it.ops, &*it.comparators) => {
                    match is_constant(&it.left) || matches!(sign, CmpOp::In | CmpOp::NotIn) && !is_constant(right) {
                        true => (right, Some(&it.left), [String::new(), format!(" {sign} {SUBJECT}")]),
                        false => (&it.left, Some(right), [format!("{SUBJECT} {sign} "), String::new()]),
                    }
                }
                Expr::UnaryOp(it) if it.op == UnaryOp::Not => {
                    (&it.operand, None, [format!("not {SUBJECT}"), String::new()])
                }
                test => (test, None, [SUBJECT.to_owned(), String::new()]),
            },
            Stmt::Expr(it) if let Expr::Call(call) = &*it.value => {
                let (_, sign) = ASSERTIONS.iter().find(|(name, _)| *name == dotted(&call.func))?;
                let (first, second) =
                    (call.arguments.args.first()?, call.arguments.args.get(1).filter(|_| sign.ends_with(' ')));
                let condition = [format!("{SUBJECT}{sign}"), String::new()];
                match second {
                    Some(second) if is_constant(first) => (second, Some(first), condition),
                    _ => (first, second, condition),
                }
            }
            _ => return None,
        };
        let expected = other.map(|it| self.code(range(it)).between("(", ")")).unwrap_or_default();
        expected.slots().for_each(|slot| self.template.slots[slot].is_expected = other.is_some_and(is_constant));
        let expected = Some(expected.between(&before, &after));
        Some(StepKind::Assertion { subject: self.code(range(subject)), expected })
    }
}
