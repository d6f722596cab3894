//! Finds the edits whose switch would keep alive something that the literal edit takes away.
//!
//! A switch leaves the original code in the function, and the compiler still reads it: a closure still captures what
//! the code names, a variable still gets its type from it, and an `impl` in it still holds everywhere.

use std::collections::HashSet;
use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Expr, FnArg, Pat, Stmt, Type};

use super::shape::{COMPARISON, precedence};
use crate::base::model::Mutant;
use crate::base::text::{is_one_of, words};
use crate::rust::syntax::{self, Function, Parsed, macro_name, spelled};

/// These take an `FnMut`, and such a closure owns nothing unless it says `move`.
const REPEATING_CALLERS: &[&str] =
    &["for_each", "try_for_each", "any", "all", "retain", "filter_map", "flat_map", "fold", "position", "sort_by"];
/// Types and functions that leave a type parameter to later uses.
const GENERIC_MAKERS: &str = "Vec VecDeque HashMap HashSet BTreeMap BTreeSet BinaryHeap LinkedList OnceCell Default \
    MaybeUninit channel sync_channel unbounded_channel unbounded";
const GENERIC_METHODS: &[&str] = &["collect", "parse", "into", "try_into", "sum", "product", "unzip"];
/// Attributes by which an item has an effect though nothing names it.
const EXPORTS: &[&str] = &["no_mangle", "export_name", "used", "link_section", "macro_export", "global_allocator"];

pub(super) enum Need {
    /// An edited copy of the whole body. The mutant takes effect from this statement on, or else from its own.
    BodyCopy {
        statement: Option<usize>,
    },
    LiteralEdit,
}

/// How one function uses its variables.
#[derive(Default)]
pub(super) struct Uses {
    mentions: Vec<Mention>,
    closures: Vec<Closure>,
    /// Variables whose declaration does not show that dropping them does nothing.
    droppable: HashSet<String>,
    /// Variables that are declared `mut`, whose methods as a rule borrow them.
    mutable: HashSet<String>,
    /// Variables whose declaration leaves their type to their uses.
    open: HashSet<String>,
    /// Where items stand that have an effect outside the function.
    global_items: Vec<usize>,
    /// Whether it is a `const fn` that owns a value which may have a destructor, and so has to hand it on.
    must_hand_on: bool,
}

struct Mention {
    variable: String,
    /// With the fields that follow it, each ending in a dot.
    place: String,
    at: usize,
    role: Role,
}

#[derive(Clone, Copy)]
struct Role {
    may_move: bool,
    may_give_type: bool,
}

const HANDED_ON: Role = Role { may_move: true, may_give_type: true };
const LOOKED_AT: Role = Role { may_move: false, may_give_type: false };

/// Or an `async` block.
struct Closure {
    range: Range<usize>,
    is_move: bool,
    own_variables: HashSet<String>,
    statement: Option<usize>,
}

impl Uses {
    pub fn of(parsed: &Parsed, function: &Function) -> Uses {
        let mut walk =
            Walk { parsed, uses: Uses::default(), statement: None, around: Vec::new(), local_types: HashSet::new() };
        let generics = function.outer_generics.into_iter().chain([&function.signature.generics]);
        let parameters: Vec<String> =
            generics.flat_map(|list| list.type_params()).map(|it| it.ident.to_string()).collect();
        for input in &function.signature.inputs {
            let owned = match input {
                FnArg::Typed(input) if is_plain_type(&input.ty) => continue,
                FnArg::Receiver(receiver) if spelled(receiver).starts_with('&') => continue,
                FnArg::Typed(input) => {
                    walk.visit_pat(&input.pat);
                    spelled(&input.ty)
                }
                FnArg::Receiver(_) => {
                    walk.uses.droppable.insert("self".to_owned());
                    function.owner.map(|owner| spelled(&owner.self_ty)).unwrap_or_default()
                }
            };
            let is_generic = parameters.iter().any(|parameter| words(&owned).any(|word| word == parameter));
            walk.uses.must_hand_on |= function.signature.constness.is_some() && is_generic;
        }
        walk.visit_block(function.block);
        walk.uses.mentions.sort_by_key(|mention| mention.at);
        walk.uses
    }

    /// What a mutant needs in place of a plain switch, if anything.
    pub fn need(&self, mutant: &Mutant) -> Option<Need> {
        if self.global_items.iter().any(|item| mutant.bytes.contains(item)) {
            return Some(Need::LiteralEdit);
        }
        let from = |byte: usize| self.mentions.partition_point(|mention| mention.at < byte);
        let is_erased = |mention: &&Mention| words(&mutant.replacement).all(|word| word != mention.variable);
        let erased: Vec<&Mention> =
            self.mentions[from(mutant.bytes.start)..from(mutant.bytes.end)].iter().filter(is_erased).collect();
        if self.must_hand_on && erased.iter().any(|it| it.role.may_move && self.droppable.contains(&it.variable)) {
            return Some(Need::LiteralEdit);
        }
        let kept = || self.mentions.iter().filter(|mention| !mutant.bytes.contains(&mention.at));
        let loses = |closure: &Closure, lost: &Mention| {
            let holds_it = |kept: &Mention| {
                closure.range.contains(&kept.at)
                    && lost.place.starts_with(&kept.place)
                    && (closure.is_move || kept.role.may_move && kept.place == lost.place && kept.at > lost.at)
            };
            self.droppable.contains(&lost.variable)
                && !closure.own_variables.contains(&lost.variable)
                && (closure.is_move || lost.role.may_move)
                && !kept().any(holds_it)
        };
        let mut around = self.closures.iter().filter(|closure| closure.range.start < mutant.bytes.start);
        let changed = around.find(|it| mutant.bytes.end <= it.range.end && erased.iter().any(|lost| loses(it, lost)));
        if let Some(closure) = changed {
            return Some(Need::BodyCopy { statement: closure.statement });
        }
        let loses_its_type = |lost: &&Mention| {
            lost.role.may_give_type
                && self.open.contains(&lost.variable)
                && !kept().any(|kept| kept.variable == lost.variable && kept.role.may_give_type)
        };
        erased.iter().any(loses_its_type).then_some(Need::BodyCopy { statement: None })
    }
}

fn is_plain_type(declared: &Type) -> bool {
    match declared {
        Type::Reference(_) | Type::Ptr(_) => true,
        Type::Path(named) => {
            named.path.get_ident().is_some_and(|name| name.to_string().starts_with(char::is_lowercase))
        }
        _ => false,
    }
}

fn is_number(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(literal) => {
            matches!(literal.lit, syn::Lit::Int(_) | syn::Lit::Float(_)) && literal.lit.suffix().is_empty()
        }
        Expr::Unary(inner) => is_number(&inner.expr),
        Expr::Paren(inner) => is_number(&inner.expr),
        _ => false,
    }
}

/// Whether a value fits several types.
fn is_open(value: &Expr) -> bool {
    match value {
        Expr::Path(path) => path.path.is_ident("None"),
        Expr::Try(inner) => is_open(&inner.expr),
        Expr::Repeat(array) => is_open(&array.expr),
        Expr::Array(array) => array.elems.iter().all(is_open),
        Expr::Macro(list) => {
            macro_name(&list.mac) == "vec" && syntax::macro_arguments(&list.mac).first().is_none_or(is_open)
        }
        Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => is_open(&call.receiver),
        Expr::MethodCall(call) => call.turbofish.is_none() && GENERIC_METHODS.iter().any(|name| call.method == name),
        Expr::Call(call) => {
            let function = spelled(&call.func);
            !function.contains('<') && words(&function).any(|word| is_one_of(word, GENERIC_MAKERS))
        }
        _ => is_number(value),
    }
}

/// The variable and the fields of `a.b.c`.
fn place_of(expression: &Expr) -> Option<(String, String)> {
    match expression {
        Expr::Path(path) => path.path.get_ident().map(|name| (name.to_string(), format!("{name}."))),
        Expr::Field(field) => {
            place_of(&field.base).map(|(name, place)| (name, format!("{place}{}.", spelled(&field.member))))
        }
        _ => None,
    }
}

struct Walk<'a> {
    parsed: &'a Parsed,
    uses: Uses,
    statement: Option<usize>,
    /// The closures that we are in, by index.
    around: Vec<usize>,
    local_types: HashSet<String>,
}

impl Walk<'_> {
    fn expression(&mut self, expression: &Expr, role: Role) {
        if let Some((variable, place)) = place_of(expression) {
            let at = self.parsed.expression_range(expression).start;
            return self.uses.mentions.push(Mention { variable, place, at, role });
        }
        match expression {
            Expr::Reference(inner) => self.expression(&inner.expr, Role { may_move: false, ..role }),
            Expr::Unary(inner) => self.expression(&inner.expr, Role { may_move: false, ..role }),
            Expr::Cast(inner) => self.expression(&inner.expr, LOOKED_AT),
            Expr::Index(index) => {
                self.expression(&index.expr, Role { may_move: false, ..role });
                self.expression(&index.index, HANDED_ON);
            }
            Expr::Assign(node) => {
                self.expression(&node.left, Role { may_move: false, may_give_type: !is_number(&node.right) });
                self.expression(&node.right, HANDED_ON);
            }
            Expr::Binary(node) => {
                let binding = precedence(&node.op);
                let role = |may_move: bool, other: &Expr| Role { may_move, may_give_type: !is_number(other) };
                self.expression(&node.left, role(binding > COMPARISON, &node.right));
                self.expression(&node.right, role(binding != COMPARISON, &node.left));
            }
            Expr::MethodCall(call) => {
                let is_mutable = place_of(&call.receiver).is_some_and(|(name, _)| self.uses.mutable.contains(&name));
                let may_move = !is_mutable || call.method.to_string().starts_with("into");
                self.expression(&call.receiver, Role { may_move, may_give_type: !call.args.is_empty() });
                for argument in &call.args {
                    match argument {
                        Expr::Closure(closure)
                            if closure.capture.is_none()
                                && REPEATING_CALLERS.iter().any(|name| call.method == name) =>
                        {
                            visit::visit_expr_closure(self, closure);
                        }
                        _ => self.expression(argument, HANDED_ON),
                    }
                }
            }
            Expr::Closure(closure) => self.closure(expression, closure.capture.is_some()),
            Expr::Async(block) => self.closure(expression, block.capture.is_some()),
            _ => visit::visit_expr(self, expression),
        }
    }

    fn closure(&mut self, closure: &Expr, is_move: bool) {
        let range = self.parsed.expression_range(closure);
        self.around.push(self.uses.closures.len());
        self.uses.closures.push(Closure { range, is_move, own_variables: HashSet::new(), statement: self.statement });
        visit::visit_expr(self, closure);
        self.around.pop();
    }

    /// Any name in a macro's input may be a variable, and so may one in braces in a format string.
    fn tokens(&mut self, tokens: TokenStream) {
        for token in tokens {
            let (at, text) = (token.span().byte_range().start, token.to_string());
            let names: Vec<&str> = match &token {
                TokenTree::Group(group) => {
                    self.tokens(group.stream());
                    continue;
                }
                TokenTree::Ident(_) => vec![&text],
                _ => text.split('{').skip(1).filter_map(|rest| words(rest).next()).collect(),
            };
            let role = Role { may_move: matches!(token, TokenTree::Ident(_)), may_give_type: false };
            let mention = |name: &str| Mention { variable: name.to_owned(), place: format!("{name}."), at, role };
            self.uses.mentions.extend(names.into_iter().map(mention));
        }
    }
}

impl Visit<'_> for Walk<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        self.expression(expression, HANDED_ON);
    }

    fn visit_stmt(&mut self, statement: &Stmt) {
        let outer = self.statement.replace(self.parsed.statement_range(statement).start);
        visit::visit_stmt(self, statement);
        self.statement = outer;
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let value = local.init.as_ref().map(|init| &*init.expr);
        let has_open_type = !matches!(local.pat, Pat::Type(_)) && value.is_none_or(is_open);
        let names = syntax::bindings(&local.pat);
        let is_plain = matches!(value, Some(Expr::Lit(_) | Expr::Reference(_)));
        let newly_plain: Vec<String> =
            names.iter().filter(|it| is_plain && !self.uses.droppable.contains(*it)).cloned().collect();
        // The value comes first: in `let a = a;` it is the outer `a`.
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
        newly_plain.iter().for_each(|name| _ = self.uses.droppable.remove(name));
        self.uses.open.extend(names.into_iter().filter(|_| has_open_type));
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        let name = binding.ident.to_string();
        for &closure in &self.around {
            // After a use, it shadows a variable that the closure has captured.
            let start = self.uses.closures[closure].range.start;
            let mut earlier = self.uses.mentions.iter().rev().take_while(|mention| mention.at >= start);
            if earlier.all(|mention| mention.variable != name) {
                self.uses.closures[closure].own_variables.insert(name.clone());
            }
        }
        self.uses.mutable.extend(binding.mutability.map(|_| name.clone()));
        self.uses.droppable.insert(name);
        visit::visit_pat_ident(self, binding);
    }

    fn visit_macro(&mut self, invocation: &syn::Macro) {
        self.tokens(invocation.tokens.clone());
    }

    fn visit_item(&mut self, item: &syn::Item) {
        let exports = |attribute: &syn::Attribute| {
            !attribute.path().is_ident("doc") && words(&spelled(&attribute.meta)).any(|word| EXPORTS.contains(&word))
        };
        let is_global = match item {
            // One for a type of the function's own goes with that type.
            syn::Item::Impl(block) => words(&spelled(&block.self_ty)).all(|word| !self.local_types.contains(word)),
            _ => syntax::item_attributes(item).iter().any(exports),
        };
        match item {
            syn::Item::Struct(declared) => drop(self.local_types.insert(declared.ident.to_string())),
            syn::Item::Enum(declared) => drop(self.local_types.insert(declared.ident.to_string())),
            _ => self.uses.global_items.extend(is_global.then(|| self.parsed.range(item).start)),
        }
    }

    fn visit_type(&mut self, _: &Type) {}

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}
