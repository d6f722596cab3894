//! What attributes say about the code that they sit on.

use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Meta, Stmt, Token};

use crate::rust::names::last_name;

/// Last path segments of attributes that make a function a test, a benchmark or a test's fixture.
const TEST_ATTRIBUTES: &[&str] = &[
    "test",
    "bench",
    "rstest",
    "fixture",
    "test_case",
    "test_matrix",
    "quickcheck",
    "proptest",
    "property_test",
    "wasm_bindgen_test",
];

/// Whether these attributes mark a test, or code that is compiled only for tests.
pub fn is_test_code(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| marks_test(&attribute.meta))
}

fn marks_test(meta: &Meta) -> bool {
    match last_name(meta.path()).as_str() {
        "cfg" => meta_arguments(meta).iter().any(|predicate| outside_tests(predicate) == Some(false)),
        "cfg_attr" => {
            meta_arguments(meta).iter().skip(1).any(|inner| !inner.path().is_ident("cfg") && marks_test(inner))
        }
        name => TEST_ATTRIBUTES.contains(&name),
    }
}

/// A `cfg` predicate's value in a build without tests, if that alone decides it.
fn outside_tests(predicate: &Meta) -> Option<bool> {
    let values: Vec<Option<bool>> = meta_arguments(predicate).iter().map(outside_tests).collect();
    let settled_by = |decisive: bool| match values.contains(&Some(decisive)) {
        true => Some(decisive),
        false => (!values.is_empty() && !values.contains(&None)).then_some(!decisive),
    };
    match predicate.path().get_ident()?.to_string().as_str() {
        "test" | "doctest" if matches!(predicate, Meta::Path(_)) => Some(false),
        "all" => settled_by(false),
        "any" => settled_by(true),
        "not" => values.first()?.map(|value| !value),
        _ => None,
    }
}

/// `a` and `b = "c"` in `name(a, b = "c")`.
pub fn meta_arguments(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    let Meta::List(list) = meta else { return Punctuated::new() };
    list.parse_args_with(Punctuated::parse_terminated).unwrap_or_default()
}

macro_rules! attributes_of {
    ($node:expr, $type:ident: $($kind:ident)*) => {
        match $node {
            $(syn::$type::$kind(node) => &node.attrs,)*
            _ => &[],
        }
    };
}

/// The attributes on an expression itself. Those of a statement sit on its leftmost operand.
pub fn expression_attributes(expression: &Expr) -> &[Attribute] {
    attributes_of!(expression, Expr:
        Array Assign Async Await Binary Block Break Call Cast Closure Const Continue Field ForLoop Group If Index Infer
        Let Lit Loop Macro Match MethodCall Paren Path Range RawAddr Reference Repeat Return Struct Try TryBlock Tuple
        Unary Unsafe While Yield
    )
}

/// Whether one of these attributes is a `cfg`.
pub fn is_conditional(attributes: &[Attribute]) -> bool {
    has_attribute(attributes, "cfg")
}

pub fn has_attribute(attributes: &[Attribute], name: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path().is_ident(name))
}

pub fn statement_attributes(statement: &Stmt) -> &[Attribute] {
    match statement {
        Stmt::Local(local) => &local.attrs,
        Stmt::Macro(statement) => &statement.attrs,
        Stmt::Item(_) => &[],
        Stmt::Expr(expression, _) => leading_attributes(expression),
    }
}

/// The attributes in front of an expression. syn puts them on the leftmost operand of an assignment or other operation.
pub fn leading_attributes(mut expression: &Expr) -> &[Attribute] {
    loop {
        expression = match expression {
            Expr::Assign(node) if node.attrs.is_empty() => &node.left,
            Expr::Binary(node) if node.attrs.is_empty() => &node.left,
            Expr::Cast(node) if node.attrs.is_empty() => &node.expr,
            _ => return expression_attributes(expression),
        };
    }
}

pub fn item_attributes(item: &syn::Item) -> &[Attribute] {
    attributes_of!(item, Item: Const Enum ExternCrate Fn ForeignMod Impl Macro Mod Static Struct Trait Type Union Use)
}
