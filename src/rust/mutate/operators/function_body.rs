//! Replaces a function's whole body with a value of its return type. A survivor means that nothing checks the function.

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, Node, NodeContext};

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let Node::Function(function) = context.node else { return Vec::new() };
    if function.block.stmts.is_empty() {
        return Vec::new();
    }
    let name = &function.signature.ident;
    let edit = |value: String| Edit {
        operator: Operator::FunctionBody,
        bytes: context.range(function.block.brace_token.span.join()),
        original: String::new(),
        replacement: if value == "()" { "{}".to_owned() } else { format!("{{ {value} }}") },
        description: format!("Replace body of '{name}' with '{value}'"),
    };
    context.file.types.return_values(function).into_iter().map(edit).collect()
}
