//! Every secret here is made at run time, so that this repository passes its own scan.

use std::borrow::Cow;

use super::*;

const ENTROPY: &str = "High-Entropy Credential Assignment";

/// Letters and digits in which a digit follows every two letters, and nothing repeats soon.
pub fn generated(length: usize, seed: usize) -> String {
    let pick = |place: usize| {
        let (first, count): (u8, usize) = [(b'A', 26), (b'a', 26), (b'0', 10)][place % 3];
        char::from(first + ((place / 3 * 7 + seed) % count) as u8)
    };
    (0..length).map(pick).collect()
}

fn header(kind: &str) -> String {
    format!("{}{kind}PRIVATE KEY-----", private_key::OPENING)
}

fn found(text: &str) -> Vec<(&'static str, &str)> {
    find(text, Quotes::Required).into_iter().map(|secret| (secret.rule, &text[secret.range])).collect()
}

fn tokens() -> Vec<(&'static str, String)> {
    let token = |prefix: &str, length: usize| format!("{prefix}{}", generated(length, 1));
    vec![
        ("OpenAI / Anthropic API Key", token("sk-", 20)),
        ("OpenAI / Anthropic API Key", token("sk-ant-api03-", 95)),
        ("AWS Access Key ID", token("AKIA", 16).to_uppercase()),
        ("GitHub Token", token("ghp_", 36)),
        ("GitHub Token", token("ghs_", 255)),
        ("GitHub Token", token("github_pat_", 82)),
        ("Google API Key", token("AIza", 35)),
        ("HuggingFace Token", token("hf_", 34)),
        ("Slack Token", token("xoxb-1234-", 24)),
        ("Stripe Secret Key", token("sk_live_", 24)),
        ("Stripe Secret Key", token("rk_test_", 99)),
        ("Cargo Registry Token", token("cio", 32)),
        ("Cargo Registry Token", token("cio_tp_", 32)),
        ("npm Token", token("npm_", 36)),
        ("GitLab Token", token("glpat-", 20)),
    ]
}

#[test]
fn each_known_format_is_found_once_wherever_it_stands() {
    for (rule, token) in tokens() {
        for place in ["@", "// see @.", "# @\r\n", "let api_key = \"@\";", "\"a\\n@\"", "?t%3D@&x", "é@é", "\"XX@XX\""]
        {
            let text = place.replace('@', &token);
            assert_eq!(found(&text), [(rule, token.as_str())], "{text}");
        }
    }
}

#[test]
fn near_misses_of_known_formats_are_not_found() {
    let cases = [
        format!("sk-{}", generated(19, 0)),
        format!("task-{}", generated(30, 0)),
        format!("ghp_{}", generated(35, 0)),
        format!("GHP_{}", generated(36, 0)),
        format!("ghp_{}", "x".repeat(36)),
        format!("AKIA{}", generated(16, 0)),
        format!("AKIA{}", generated(17, 0).to_uppercase()),
        format!("cio{}", generated(33, 0)),
        format!("Zm9v{}AIza{}", generated(9, 0), generated(35, 0)),
        "sk-ecdsa-sha2-nistp256-cert-v01@openssh.com".to_owned(),
        "xoxb-your-token-goes-here npm_config_registry hf_hub_download".to_owned(),
    ];
    for text in cases {
        assert_eq!(found(&text), [], "{text}");
    }
}

#[test]
fn a_credential_with_a_generated_value_is_found_in_any_syntax() {
    let value = generated(24, 3);
    let places = [
        "let password = \"@\";",
        "const API_KEY: &str = \"@\";",
        "static CLIENT_SECRET: &'static str =\r\n    \"@\";",
        "const JWT_SECRET: &[u8; 24] = b\"@\";",
        "let db_pwd = r#\"@\"#;",
        "Config { auth_token: Some(String::from(\"@\")) }",
        "{\"accessToken\":\"@\"}",
        "\"{\\\"api-key\\\": \\\"@\\\"}\"",
        "env['GITHUB_TOKEN'] = '@'",
        "secret: '@'",
        "// token := \"@\"",
    ];
    for place in places {
        let text = place.replace('@', &value);
        assert_eq!(found(&text), [(ENTROPY, value.as_str())], "{text}");
    }
}

#[test]
fn ordinary_code_about_credentials_is_not_found() {
    let places = [
        "let pass_arg = \"@\";",
        "let key = \"@\";",
        "let tokenizer = \"@\";",
        "let token_url = \"@\";",
        "if password == \"@\" {}",
        "let password = read(\"@\");",
        "let password = @;",
        "pub password: Option<SecretString>, name = \"@\"",
        "let password: String; other = \"@\";",
        "let password = \"@ and more\";",
        "let password = \"changeme@\";",
        "let password = \"${@}\";",
        "let password = \"aaaabbbbccccdddd1111\";",
        "let password = \"aB3$xY7!qW9\";",
        "let token = \"abcdefghijklmnopqrstuvwxyz\";",
        "let token = \"<<=>>=+-*/%^&|!?.,;:\";",
        "let secret = \"UnexpectedClosingBraceKind\";",
        "const API_KEY: &str = \"MY_SERVICE_JWT_AUTH_KEY\";",
        "private_key = \"~/.config/quartz/id_ed25519.pem\"",
        "\"password\": \"%20!%22$%&'()*+,-.%3B%3C%3D%3E%40%5B%5D%5E_%60%7B%7C%7D~\"",
        "Token::Ident => \"@\"",
    ];
    for place in places {
        let text = place.replace('@', &generated(24, 3));
        assert_eq!(found(&text), [], "{text}");
    }
}

#[test]
fn quotes_are_optional_only_in_settings_files_and_for_aws() {
    let text = format!("EMPTY_SECRET=\nDB_PASSWORD={}\r\n", generated(24, 3));
    for (path, count) in [(".env", 1), ("a/.env.example", 1), ("App.INI", 1), ("setup.cfg", 1), ("main.rs", 0)] {
        assert_eq!(find(&text, Quotes::in_file(path.into())).len(), count, "{path}");
    }
    let value = format!("{}/+", generated(38, 2));
    for place in ["aws_secret_access_key = @", "AWS_SECRET_KEY: \"@\""] {
        assert_eq!(found(&place.replace('@', &value)), [("AWS Secret Access Key", value.as_str())]);
    }
}

#[test]
fn a_database_url_counts_when_its_password_is_real() {
    let strong = generated(20, 4);
    let cases = [
        ("postgres", "app", "hunter22", "db.internal/app", true),
        ("mongodb+srv", "app", "p@ss:w0rd", "cluster.internal", true),
        ("REDIS", "", &strong, "localhost:6379", true),
        ("postgres", "app", "hunter22", "localhost/app", false),
        ("mysql", "user", "password", "db.internal", false),
        ("postgres", "app", "app", "db", false),
        ("postgres", "app", "${PASSWORD}", "db", false),
        ("postgres", "{user}", "{password}", "{host}", false),
        ("https", "user", "hunter22", "example.com", false),
    ];
    for (scheme, user, password, host, counts) in cases {
        let text = format!("url = \"{scheme}://{user}:{password}@{host}\"");
        assert_eq!(found(&text), Vec::from_iter(counts.then_some(("Database URL Password", password))), "{text}");
    }
}

#[test]
fn a_private_key_is_found_and_a_search_for_one_is_not() {
    for kind in ["", "RSA ", "OPENSSH ", "ENCRYPTED "] {
        assert_eq!(found(&header(kind)).len(), 1, "{kind}");
    }
    for place in ["if pem.starts_with(\"@\") {", "/// Starts with `@`.", "format!(\"@\\n{body}\")", "@\n...\n"] {
        assert_eq!(found(&place.replace('@', &header(""))), [], "{place}");
    }
    assert_eq!(found(&header("").replace("PRIVATE", "PUBLIC")), []);
}

#[test]
fn a_private_key_is_hidden_whole_and_known_by_its_material() {
    let key = |seed, end: &str| {
        [header("EC "), generated(64, seed), "dGFpbA==".into(), "-----END".into(), " ".into()]
            .join(end)
            .replace(&format!("END{end}"), "END")
    };
    let fingerprint = |text: &str| find(text, Quotes::Required)[0].fingerprint(text);
    assert_eq!(fingerprint(&key(1, "\n")), fingerprint(&key(1, "\r\n    ")));
    assert_eq!(fingerprint(&key(1, "\n")), fingerprint(&key(1, "\\n")));
    assert_ne!(fingerprint(&key(1, "\n")), fingerprint(&key(2, "\n")));
    let text = key(1, "\n");
    let shown = redact(&text);
    assert!(!shown.contains(&generated(8, 1)) && !shown.contains("dGFp"), "{shown}");
    assert_eq!(shown.lines().count(), text.lines().count());
}

#[test]
fn redaction_keeps_two_characters_at_each_end_of_a_long_value() {
    let text = format!("a(\"ghp_{}yz\", \"mysql://u:{}@h\")", generated(34, 0), "hunter22");
    assert_eq!(redact(&text), "a(\"gh****************yz\", \"mysql://u:****************@h\")");
    assert!(matches!(redact("let token = next();"), Cow::Borrowed(_)));
}

#[test]
fn a_value_learnt_from_its_source_is_hidden_without_its_name() {
    let value = generated(24, 5);
    let mut redactor = Redactor::default();
    redactor.learn(&format!("const API_KEY: &str =\n    \"{value}\";"));
    assert_eq!(redactor.redact(&format!("\"XX{value}XX\"")), format!("\"XX{}XX\"", mask(&value)));
}

#[test]
fn no_token_survives_redaction_among_random_fragments() {
    let key = header("");
    let fragments =
        ["é", "\"", "'", "\\", "=", ":", " ", "\n", "password", "sk-", "redis://", "@", "Some(", "語", &key];
    let mut random = fastrand::Rng::with_seed(5);
    let tokens = tokens();
    for _ in 0..3000 {
        let token = &tokens[random.usize(..tokens.len())].1;
        let mut noise =
            || (0..random.usize(..12)).map(|_| fragments[random.usize(..fragments.len())]).collect::<String>();
        let text = format!("{} {token} {}", noise(), noise());
        assert!(!redact(&text).contains(token.as_str()), "{text}");
    }
}
