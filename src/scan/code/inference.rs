//! What can be told about a value from the function that it is in, without types.

use syn::{BinOp, Expr, ExprCall, ExprMethodCall, Lit, Macro, Stmt};

use super::context::{Context, crate_of, ends_in};
use super::facts::{Facts, Input};
use crate::base::text::{contains_any, is_one_of};
use crate::rust::names::last_name;
use crate::rust::syntax::{macro_arguments, macro_name};

/// A function with one of these in its name is trusted to make its input harmless.
const CLEANERS: [&str; 7] = ["sanitiz", "sanitis", "escape", "quote", "encode", "validate", "clean"];
/// What these give holds none of their input's text, or none that can name another folder.
const NARROWING_METHODS: &str = "parse len count file_name file_stem extension is_empty";
const READING_METHODS: &str = "read read_line read_to_string read_to_end read_exact";
/// Variables that Cargo or the system sets, or that are meant to name any place at all.
const TRUSTED_VARIABLES: &str = "CARGO DEP XDG RUSTC RUSTUP TARGET HOST PROFILE HOME USER TMPDIR DIR PATH ROOT PREFIX";

impl Context<'_> {
    pub fn facts(&self, expression: &Expr) -> Facts {
        match expression {
            Expr::Lit(literal) => Facts::literal(match &literal.lit {
                Lit::Str(text) => text.value(),
                Lit::Int(number) => format!("{},", number.base10_digits()),
                Lit::Bool(truth) => truth.value.to_string(),
                _ => String::new(),
            }),
            Expr::Path(path) => self.facts_of_name(&last_name(&path.path)),
            Expr::Reference(inner) => self.facts(&inner.expr),
            Expr::Paren(inner) => self.facts(&inner.expr),
            Expr::Unary(inner) => self.facts(&inner.expr),
            Expr::Try(inner) => self.facts(&inner.expr),
            Expr::Await(inner) => self.facts(&inner.base),
            Expr::Cast(inner) => self.facts(&inner.expr),
            Expr::Index(inner) => self.facts(&inner.expr),
            Expr::Field(inner) => Facts::unknown(self.facts(&inner.base).input),
            Expr::Repeat(inner) => self.facts(&inner.expr),
            Expr::Array(array) => self.facts_of_all(&array.elems),
            Expr::Tuple(tuple) => self.facts_of_all(&tuple.elems),
            Expr::Binary(sum) if matches!(sum.op, BinOp::Add(_)) => {
                self.facts(&sum.left).splice(self.facts(&sum.right))
            }
            Expr::Binary(binary) => self.facts(&binary.left).and(self.facts(&binary.right)),
            Expr::Closure(closure) => self.facts(&closure.body),
            Expr::Block(block) => self.facts_of_block(&block.block.stmts),
            Expr::If(choice) => {
                let otherwise = choice.else_branch.iter().map(|(_, arm)| self.facts(arm)).next().unwrap_or_default();
                self.facts_of_block(&choice.then_branch.stmts).and(otherwise)
            }
            Expr::Match(choice) => self.facts_of_all(choice.arms.iter().map(|arm| &*arm.body)),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => Facts::default(),
            Expr::Macro(invocation) => self.facts_of_macro(&invocation.mac),
            Expr::Call(call) => self.facts_of_call(call),
            Expr::MethodCall(call) => self.facts_of_method(call),
            _ => Facts::unknown(Input::None),
        }
    }

    /// Follows a call that fills a variable, such as `stdin().read_line(&mut line)` or `sql.push_str(name)`.
    pub fn follow_mutation(&mut self, call: &ExprMethodCall) {
        let (method, Some(argument)) = (call.method.to_string(), call.args.first()) else { return };
        if method == "push_str" {
            self.append(&call.receiver, argument);
        } else if is_one_of(&method, READING_METHODS)
            && let Some(name) = super::context::variable(argument)
        {
            self.function.variables.insert(name, Facts::unknown(self.facts(&call.receiver).input));
        }
    }

    pub fn append(&mut self, target: &Expr, addition: &Expr) {
        if let Some(name) = super::context::variable(target) {
            self.function.variables.insert(name, self.facts(target).splice(self.facts(addition)));
        }
    }

    fn facts_of_all<'e>(&self, parts: impl IntoIterator<Item = &'e Expr>) -> Facts {
        parts.into_iter().map(|part| self.facts(part)).fold(Facts::default(), Facts::and)
    }

    fn facts_of_block(&self, statements: &[Stmt]) -> Facts {
        if let Some(Stmt::Expr(value, None)) = statements.last() { self.facts(value) } else { Facts::default() }
    }

    fn facts_of_name(&self, name: &str) -> Facts {
        match self.function.variables.get(name) {
            Some(facts) => facts.clone(),
            None if name == "UNSPECIFIED" => Facts::literal("0.0.0.0".to_owned()),
            None if name.starts_with(char::is_uppercase) => {
                Facts::literal(self.declared.constants.get(name).cloned().unwrap_or_default())
            }
            None => Facts::unknown(Input::None),
        }
    }

    fn facts_of_macro(&self, invocation: &Macro) -> Facts {
        match macro_name(invocation).as_str() {
            "format" | "format_args" => {
                let arguments = macro_arguments(invocation);
                let Some((template, values)) = arguments.split_first() else { return Facts::unknown(Input::None) };
                let template = self.facts(template);
                let is_named = |name: &&str| invocation.tokens.to_string().contains(&format!(", {name} = "));
                let captured = captured_names(&template.text).filter(|name| values.is_empty() || !is_named(name));
                let values = captured.map(|name| self.facts_of_name(name)).fold(self.facts_of_all(values), Facts::and);
                template.splice(values)
            }
            "vec" => macro_arguments(invocation).first().map(|first| self.facts(first)).unwrap_or_default(),
            "concat" | "env" | "option_env" | "include_str" | "stringify" | "panic" | "unreachable" => Facts::default(),
            _ => Facts::unknown(Input::None),
        }
    }

    fn facts_of_call(&self, call: &ExprCall) -> Facts {
        let callee = self.callee(&call.func);
        let arguments = self.facts_of_all(&call.args);
        let mut names = callee.rsplit("::");
        let (function, owner) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        if is_cleaner(function) {
            Facts::default()
        } else if ends_in(&callee, "env::args env::args_os io::stdin") {
            Facts::unknown(Input::User)
        } else if ends_in(&callee, "env::var env::var_os") {
            let is_trusted =
                arguments.varies || arguments.text.split('_').any(|word| is_one_of(word, TRUSTED_VARIABLES));
            Facts::unknown(if is_trusted { Input::None } else { Input::User })
        } else if ends_in(&callee, "TcpStream::connect TcpListener::bind") {
            Facts::unknown(Input::Request)
        } else if ends_in(&callee, "String::new String::with_capacity") {
            Facts { is_string: true, ..Facts::default() }
        } else if is_one_of(
            owner,
            "String Path PathBuf CString OsString OsStr Cow SocketAddr SocketAddrV4 Ipv4Addr IpAddr",
        ) || is_one_of(function, "Some Ok")
        {
            Facts { is_string: owner == "String", ..arguments }
        } else {
            let is_seeded = is_one_of(function, "seed_from_u64 from_seed with_seed") && !arguments.varies;
            let is_weak = is_one_of(crate_of(&callee), "fastrand oorandom") || owner == "SmallRng";
            Facts {
                predictable: is_seeded || is_weak || arguments.predictable,
                is_mock: is_mock_type(owner),
                // What a function returns is its own doing, unless it only wraps or decodes.
                ..Facts::unknown(if function == "new" || function.starts_with("from") {
                    arguments.input
                } else {
                    Input::None
                })
            }
        }
    }

    fn facts_of_method(&self, call: &ExprMethodCall) -> Facts {
        let method = call.method.to_string();
        if is_cleaner(&method) {
            return Facts::default();
        }
        let receiver = self.facts(&call.receiver);
        match method.as_str() {
            name if is_one_of(name, NARROWING_METHODS) => Facts { input: Input::None, spliced: false, ..receiver },
            "repeat" | "expect" | "take" | "map_err" | "context" | "with_context" | "ok_or" | "ok_or_else" => receiver,
            "map" => Facts { input: receiver.input, ..self.facts_of_all(&call.args) }
                .and(Facts { predictable: receiver.predictable, ..Facts::default() }),
            "concat" => receiver.splice(Facts::default()),
            _ => Facts { is_string: method == "to_string", ..receiver.and(self.facts_of_all(&call.args)) },
        }
    }
}

fn is_cleaner(name: &str) -> bool {
    contains_any(name, &CLEANERS) && !name.contains("unescape") && !name.contains("unquote")
}

/// `MockStore`, and not `Mockingbird`.
pub(super) fn is_mock_type(name: &str) -> bool {
    name.strip_prefix("Mock").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

/// The variables that a format string names.
fn captured_names(template: &str) -> impl Iterator<Item = &str> {
    let openings = template.split("{{").flat_map(|piece| piece.split('{').skip(1));
    let names = openings.filter_map(|opening| opening.split([':', '}']).next());
    names.filter(|name| name.starts_with(|first: char| first.is_alphabetic() || first == '_'))
}
