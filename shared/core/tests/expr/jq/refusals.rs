//! Programs that do not load.

use pontoon_core::expr::Jq;

fn refusal(program: &str) -> String {
    program.parse::<Jq>().expect_err(program)
}

#[test]
fn a_refusal_says_where_and_why() {
    for (program, wanted) in [
        (
            ".a |\n  asci_downcase",
            "line 2, column 3 of the jq program: there is no function `asci_downcase`; did you mean `ascii_downcase`?",
        ),
        (
            "sub(\"a\", \"b\")",
            "line 1, column 1 of the jq program: `sub` does not take 1 argument; arguments are separated by `;`",
        ),
        ("$header.a", "there is no variable `$header`; did you mean `$headers`?"),
        (".a +\n", "line 1, column 5 of the jq program: expected a value, found the end"),
        ("", "expected a value, found the end"),
        ("if . then 1", "expected else or end"),
        ("{a: 1", "expected closing brace"),
        (".a == 'x'", "column 7 of the jq program: found `'x'`; a string takes plain double quotes"),
        (".a == “x”", "a string takes plain double quotes"),
        ("$.total", "a path begins with `.`"),
        ("\n\ntest(\"(?=a)\")", "line 3, column 1 of the jq program: the regex is not usable: look-around"),
        ("test(\"a\"; \"l\")", "a regex's flags are"),
    ] {
        assert!(refusal(program).contains(wanted), "{program}: {}", refusal(program));
    }
}

#[test]
fn nothing_reaches_the_environment_or_a_file() {
    for program in
        ["env", "$ENV.HOME", "input", "[inputs]", "halt", "input_filename", "import \"a\" as a; .", "include \"a\"; ."]
    {
        assert!(refusal(program).contains("is left out, since a program sees only its message"), "{program}");
    }
}

#[test]
fn a_program_that_is_too_long_or_too_deep_is_refused_without_a_crash() {
    assert!(refusal(&" ".repeat(20_000)).contains("16 KiB"));
    let nested = |open: &str, close: &str| {
        open.repeat(16_000 / (open.len() + close.len())) + "." + &close.repeat(16_000 / (open.len() + close.len()))
    };
    for (open, close) in [("[", "]"), ("-", ""), (".|", ""), ("", "+1"), ("try ", ""), ("\"\\(", ")\""), (".a", "")] {
        let program = nested(open, close).replace("--", "- ").replace("a.|", "a|");
        assert!(refusal(program.trim_end_matches('.')).contains("jq program"), "{open}");
    }
    assert!(refusal(&nested("[", "]")).contains("nested more than 256 deep"));
    assert!(refusal(&"(".repeat(16_000)).contains("expected closing parenthesis"));
}

/// A definition is compiled only into the programs that use it, so a slip in one would otherwise wait for a user.
#[test]
fn every_definition_compiles() {
    let definitions = include_str!("../../../src/expr/jq/builtins/definitions.jq");
    let heads = definitions.lines().filter_map(|line| line.strip_prefix("def ")?.split(':').next());
    let calls = Vec::from_iter(heads.map(|head| match head.split_once('(') {
        Some((name, parameters)) => format!("{name}({})", Vec::from_iter(parameters.split(';').map(|_| ".")).join(";")),
        None => head.to_owned(),
    }));
    assert!(calls.len() > 70);
    calls.iter().for_each(|call| _ = call.parse::<Jq>().unwrap_or_else(|refusal| panic!("{call}: {refusal}")));
}
