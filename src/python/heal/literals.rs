//! The literals in Python code: finding them, and spelling new ones.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, ExprCall, Number, Stmt, UnaryOp};

use super::interface::Interface;
use crate::base::text::contains_any;
use crate::heal::random::{Form, Literal, Random, bytes};
use crate::heal::template::Literals;
use crate::python::syntax::{dotted, range};

/// Python's integers have no end, but a larger one is more likely to fill the memory than to say something.
pub const INTEGER: Form = Form::Integer(-(1 << 16), 1 << 20);

pub fn value_of(expression: &Expr) -> Option<(Literal, Form)> {
    Some(match expression {
        Expr::NumberLiteral(it) => match &it.value {
            Number::Int(number) => (Literal::Whole(number.as_i64()?.into()), INTEGER),
            Number::Float(number) => (Literal::Float(*number), Form::Float),
            Number::Complex { .. } => return None,
        },
        Expr::BooleanLiteral(it) => (Literal::Whole(it.value.into()), Form::Bool),
        Expr::StringLiteral(it) => (Literal::Text(it.value.to_str().to_owned()), Form::Text),
        Expr::BytesLiteral(it) => (Literal::Text(it.value.bytes().map(char::from).collect()), Form::Bytes),
        Expr::UnaryOp(it) if it.op == UnaryOp::USub => match value_of(&it.operand)? {
            (Literal::Whole(number), INTEGER) => (Literal::Whole(-number), INTEGER),
            (Literal::Float(number), form) => (Literal::Float(-number), form),
            _ => return None,
        },
        _ => return None,
    })
}

pub fn spell(value: &Literal, form: Form) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' | '\n' | '\r' | '\t' => letter.escape_default().to_string(),
        ' '..='~' => letter.to_string(),
        _ if letter.is_alphanumeric() && form == Form::Text => letter.to_string(),
        '\0'..='\u{ff}' => format!("\\x{:02x}", u32::from(letter)),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    match (value, form) {
        (Literal::Whole(number), Form::Bool) => if *number == 0 { "False" } else { "True" }.to_owned(),
        (Literal::Whole(number), _) => number.to_string(),
        (Literal::Float(number), _) => format!("{number:?}"),
        (Literal::Text(text), Form::Bytes) => {
            format!("b\"{}\"", bytes(text).into_iter().map(char::from).map(escape).collect::<String>())
        }
        (Literal::Text(text), _) => format!("\"{}\"", text.chars().map(escape).collect::<String>()),
    }
}

/// Finds the literals of a test, and the keywords that its calls could be given. Such a one is written as nothing.
pub struct LiteralFinder<'a> {
    pub interface: &'a Interface,
    pub literals: Literals<'a>,
}

impl LiteralFinder<'_> {
    pub fn within(&mut self, name: String, visit: impl FnOnce(&mut Self)) {
        self.literals.surroundings.push(name);
        visit(self);
        self.literals.surroundings.pop();
    }

    fn add_keywords(&mut self, call: &ExprCall) {
        let (arguments, end) = (&call.arguments, range(call).end - 1);
        let is_open = arguments.keywords.iter().all(|it| it.arg.is_some())
            && !arguments.args.iter().any(|it| it.is_starred_expr() || it.is_generator_expr())
            && !self.literals.text[..end].ends_with([',', ' ', '\n', '\t']);
        let name = dotted(&call.func);
        let Some(callable) = self.interface.named(name.rsplit('.').next().unwrap_or_default()).filter(|_| is_open)
        else {
            return;
        };
        for parameter in callable.parameters.iter().skip(arguments.args.len()).filter(|it| it.is_optional) {
            if let Some(value) = parameter.example.clone().filter(|_| arguments.find_keyword(&parameter.name).is_none())
            {
                self.literals.add(end..end, value).surroundings.clone_from(&parameter.name);
            }
        }
    }
}

impl Visitor<'_> for LiteralFinder<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Assign(it) => self.within(dotted(&it.targets[0]), |finder| finder.visit_expr(&it.value)),
            Stmt::Assert(it) => self.visit_expr(&it.test),
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) | Stmt::Match(_) => {}
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match (expression, value_of(expression)) {
            (_, Some(value)) => _ = self.literals.add(range(expression), value),
            (Expr::FString(_) | Expr::TString(_), _) => {}
            (Expr::Call(call), _) => {
                let name = dotted(&call.func);
                self.visit_expr(&call.func);
                // These name code, and another name could lead anywhere.
                if !contains_any(&name, &["patch", "setattr", "delattr", "getattr", "eval", "exec", "import"]) {
                    self.within(name, |finder| finder.visit_arguments(&call.arguments));
                    self.add_keywords(call);
                }
            }
            _ => visitor::walk_expr(self, expression),
        }
    }

    fn visit_keyword(&mut self, keyword: &ruff_python_ast::Keyword) {
        let name = keyword.arg.as_ref().map(|it| it.to_string()).unwrap_or_default();
        self.within(name, |finder| finder.visit_expr(&keyword.value));
    }

    fn visit_annotation(&mut self, _: &Expr) {}
}

/// The short literals of `body`.
pub fn all_in(body: &[Stmt]) -> Vec<Literal> {
    struct Search(Vec<Literal>);
    impl Visitor<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            match value_of(expression) {
                Some((Literal::Text(text), _)) if text.len() > 60 || crate::base::secret::redact(&text) != text => {}
                Some((value, _)) => self.0.push(value),
                None => visitor::walk_expr(self, expression),
            }
        }
    }
    let mut search = Search(Vec::new());
    search.visit_body(body);
    search.0
}

/// `near` are from the functions with survivors, and `samples` from the tests.
pub fn random(near: Vec<Literal>, samples: &[Literal]) -> Random {
    let mut random = Random::default();
    for (literal, is_sample) in near.iter().map(|it| (it, false)).chain(samples.iter().map(|it| (it, true))) {
        match literal {
            Literal::Whole(number) => random.numbers.push(*number),
            Literal::Float(number) => random.floats.push(*number),
            Literal::Text(text) => if is_sample { &mut random.samples } else { &mut random.words }.push(text.clone()),
        }
    }
    Random { near, ..random }
}

#[test]
fn a_literal_is_spelled_as_python_reads_it() {
    let cases =
        [("a\"\n\u{7f}中😀", Form::Text, r#""a\"\n\x7f中\U0001f600""#), ("é中", Form::Bytes, r#"b"\xe9\xe4\xb8\xad""#)];
    for (text, form, expected) in cases {
        assert_eq!(spell(&Literal::Text(text.into()), form), expected);
    }
}
