//! Replaces a function's whole body with a value of its return type. A survivor means that nothing checks the function.

use quote::ToTokens;
use syn::{ReturnType, Type};

use crate::base::model::Operator;
use crate::base::text::words;
use crate::rust::mutate::context::{Edit, File, Node, NodeContext};
use crate::rust::mutate::items::{Code, Item};
use crate::rust::syntax::Function;

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Node::Function(function) = context.node else { return Vec::new() };
    let values = context.file.types.return_values(function).into_iter();
    values.filter_map(|value| edit(context.file, function, &value)).collect()
}

/// For a function that would otherwise go unmeasured. It shows only whether any test runs the function.
pub fn panicking_body(file: &File, item: &Item) -> Option<Edit> {
    let Code::Function(function) = &item.code else { return None };
    let ReturnType::Type(_, returned) = &function.signature.output else { return None };
    let is_opaque = words(&returned.to_token_stream().to_string()).any(|word| word == "impl");
    edit(file, function, "panic!()").filter(|_| !is_opaque && !matches!(**returned, Type::Never(_)))
}

fn edit(file: &File, function: &Function, value: &str) -> Option<Edit> {
    (!function.block.stmts.is_empty()).then(|| Edit {
        operator: Operator::FunctionBody,
        bytes: file.parsed.range(function.block.brace_token.span.join()),
        original: String::new(),
        replacement: if value == "()" { "{}".to_owned() } else { format!("{{ {value} }}") },
        description: format!("Replace body of '{}' with '{value}'", function.signature.ident),
    })
}
