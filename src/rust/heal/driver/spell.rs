// Writes a term as Rust: some statements, and the expression to assert on.

use std::ascii::escape_default;
use std::iter::once;

use super::grammar::Term;
use super::literals::is_greatest;
use super::random::{Literal, bytes, character};
use super::table::{Mode, Role, Table};

const KEYWORDS: [&str; 12] = ["match", "type", "ref", "box", "loop", "move", "mod", "use", "fn", "impl", "let", "enum"];

pub struct Script<'a> {
    table: &'a Table,
    pub statements: Vec<String>,
    /// The ids of the operations used, and the literals, in the order of evaluation.
    pub operations: Vec<usize>,
    pub literals: Vec<String>,
    variables: Vec<String>,
}

/// A type's name as the prelude has it. Others are left for the compiler to refuse.
fn in_prelude(name: &str) -> String {
    name.replace("alloc::string::", "").replace("alloc::vec::", "").replace("core::option::", "")
}

impl<'a> Script<'a> {
    pub fn new(table: &'a Table) -> Script<'a> {
        Script { table, statements: Vec::new(), operations: Vec::new(), literals: Vec::new(), variables: Vec::new() }
    }

    /// With `typed`, nothing around it tells the compiler its type.
    pub fn expression(&mut self, term: &Term, typed: bool) -> String {
        let table: &Table = self.table;
        let (way, terms) = match term {
            Term::Literal(kind, literal) => return self.literal(table.kinds[*kind].name, literal, typed),
            Term::Call(way, terms) => (*way, terms),
        };
        let (operation, yielded) = (table.operation(way), &table.ways[way]);
        let inherits: bool = typed && operation.role != Role::Call && !operation.template.contains("..");
        let mut arguments: Vec<String> = Vec::new();
        let mut changed: Option<String> = None;
        for (index, term) in terms.iter().enumerate() {
            let parameter = table.parameter_at(way, index);
            let is_receiver: bool = ["$0.", "$0[", "$0 = "].iter().any(|start| operation.template.starts_with(start))
                && !operation.template.starts_with("$0..")
                && index == 0;
            let is_bare: bool = is_receiver
                || operation.template.starts_with("format!")
                || index == 0 && operation.template.contains("= $1");
            let is_simple: bool = match term {
                Term::Literal(..) => !is_receiver || table.kinds[parameter.kind].name == "&str",
                Term::Call(inner, _) if parameter.mode == Mode::Owned => {
                    let template: &str = table.operation(*inner).template;
                    !is_receiver || template.ends_with([')', ']']) && !template.starts_with("$0 ")
                }
                Term::Call(inner, _) => parameter.mode == Mode::Slice && table.operation(*inner).role == Role::List,
            };
            let is_bound: bool = parameter.mode == Mode::Mutable || !is_simple;
            let mut code: String = self.expression(term, parameter.generic || inherits || is_bound || is_receiver);
            if is_bound {
                code = self.bind(code, parameter.kind, parameter.mode == Mode::Mutable);
            }
            if yielded.after == Some(index) {
                changed = Some(code.clone());
            }
            arguments.push(match parameter.mode {
                Mode::Owned => code,
                _ if is_bare => code,
                Mode::Slice if code.starts_with("vec![") => format!("&{}", &code["vec!".len()..]),
                Mode::Shared | Mode::Slice => format!("&{}", code),
                Mode::Mutable => format!("&mut {}", code),
            });
        }
        self.operations.push(operation.id);
        let mut code: String = fill(operation.template, &arguments);
        let name: &str = table.kinds[operation.returns].name;
        match code.as_str() {
            "vec![]" if typed => code = format!("{}::new()", in_prelude(name).replacen('<', "::<", 1)),
            "None" if typed => code = in_prelude(name).replacen("Option<", "None::<", 1),
            _ => {}
        }
        match changed {
            Some(variable) => {
                let ignore: &str = if name.starts_with("core::result::Result<") { "let _ = " } else { "" };
                self.statements.push(format!("{}{};", ignore, code));
                variable
            }
            None => yielded.steps.iter().fold(code, |code, step| code + step.1),
        }
    }

    fn literal(&mut self, name: &str, literal: &Literal, typed: bool) -> String {
        let suffix: &str = if typed && name != "i32" && name != "f64" { name } else { "" };
        let code: String = match (literal, name) {
            (Literal::Whole(number), "bool") => (*number != 0).to_string(),
            (Literal::Whole(number), "char") => format!("{:?}", character(*number)),
            (Literal::Whole(number), _) if is_greatest(*number, name) => format!("{}::MAX", name),
            (Literal::Whole(number), _) => format!("{}{}", in_thousands(*number), suffix),
            (Literal::Float(number), _) => format!("{:?}{}", number, suffix),
            (Literal::Text(text), "&str") => format!("{:?}", text),
            (Literal::Text(text), _) => {
                let escaped: String = bytes(text).into_iter().flat_map(escape_default).map(char::from).collect();
                if typed { format!("&b\"{}\"[..]", escaped) } else { format!("b\"{}\"", escaped) }
            }
        };
        self.literals.push(code.clone());
        code
    }

    /// The variable that holds `code`, named after its type.
    fn bind(&mut self, code: String, kind: usize, mutable: bool) -> String {
        if self.variables.contains(&code) {
            return code;
        }
        let stem = variable_for(self.table.kinds[kind].name);
        let mut names =
            once(stem.clone()).chain(once("other".to_owned())).chain((2..).map(|it| format!("{}{}", stem, it)));
        let name = names.find(|name| !self.variables.contains(name)).unwrap_or_default();
        self.variables.push(name.clone());
        self.statements.push(format!("let {}{} = {};", if mutable { "mut " } else { "" }, name, code));
        name
    }
}

fn in_thousands(number: i128) -> String {
    let mut text: String = number.to_string();
    let digits: usize = text.trim_start_matches('-').len();
    let end: usize = text.len();
    for from_end in (3..digits).step_by(3).filter(|_| digits > 5) {
        text.insert(end - from_end, '_');
    }
    text
}

fn variable_for(type_name: &str) -> String {
    let last: &str = type_name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or("");
    let mut name = String::new();
    for letter in last.chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.extend(letter.to_lowercase());
    }
    match last {
        "Vec" => "items".to_owned(),
        "String" => "text".to_owned(),
        _ if last.starts_with(char::is_uppercase) && !KEYWORDS.contains(&name.as_str()) => name,
        _ => "value".to_owned(),
    }
}

/// `$0` to `$9` are arguments, and `$*` is all of them.
fn fill(template: &str, arguments: &[String]) -> String {
    let mut pieces = template.split('$');
    let mut code: String = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        code += &piece[..1].parse().map_or_else(|_| arguments.join(", "), |index: usize| arguments[index].clone());
        code += &piece[1..];
    }
    code
}
