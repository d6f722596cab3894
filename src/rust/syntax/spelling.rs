//! Code as people write it, for names and messages.

use quote::ToTokens;

/// A type or path as people write it, on one line.
pub fn spelled(node: impl ToTokens) -> String {
    const TIGHTER: &[(&str, &str)] = &[
        (" ::", "::"),
        (":: ", "::"),
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (",>", ">"),
        (",)", ")"),
        (" ;", ";"),
        ("& ", "&"),
        ("* ", "*"),
    ];
    TIGHTER.iter().fold(node.to_token_stream().to_string(), |text, (loose, tight)| text.replace(loose, tight))
}

/// The tokens with a blank between any two.
pub fn token_text(node: impl ToTokens) -> String {
    node.to_token_stream().to_string()
}
