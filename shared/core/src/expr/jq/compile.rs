//! From a program's text to what jaq runs.

use std::collections::BTreeSet;

use jaq_core::compile::Undefined;
use jaq_core::load::lex::{StrPart, Token};
use jaq_core::load::{self, Arena, File, Lexer, Loader, Parser};
use jaq_core::{Compiler, Filter};

use super::refusal::{Flaw, undefined, unexpected};
use super::rewrite::{count_calls, rewrite};
use super::run::Types;
use super::syntax::{Def, Term, depth, reads_input, text_of, walk};
use super::{builtins, regexes, tokens, variables};
use crate::expr::regex::Regex;

const MAX_PROGRAM_BYTES: usize = 16 << 10;
const MAX_NESTING: usize = 256;
const MAX_REGEX_BYTES: usize = 8 << 20;
/// jaq's parser recurses, at worst once for each byte. Stack that is never touched takes no memory.
const STACK_PER_BYTE: usize = 16 << 10;
const MAIN: &str = "_program";

/// The functions that take a regex first, each with the place of its flags.
const TAKE_A_REGEX: [(&str, usize); 7] =
    [("test", 1), ("match", 1), ("capture", 1), ("scan", 1), ("splits", 1), ("sub", 2), ("gsub", 2)];
pub(super) struct Compiled {
    pub text: String,
    pub filter: Filter<Types>,
    pub regexes: regexes::Compiled,
    /// Those of [`variables::NAMES`] that it uses, since no others need building.
    pub variables: Vec<&'static str>,
    pub reads_body: bool,
}

pub(super) fn compile(text: &str) -> Result<Compiled, String> {
    if cfg!(panic = "abort") {
        return Err("jq stops a costly program by unwinding, so it needs a build with `panic = \"unwind\"`".into());
    }
    with_stack_for(text, || build(text, &Arena::default()).map_err(|flaw| flaw.describe(text)))?
}

/// Runs `work` with all the stack that parsing `text` can take.
pub(super) fn with_stack_for<T>(text: &str, work: impl FnOnce() -> T) -> Result<T, String> {
    if text.len() > MAX_PROGRAM_BYTES {
        return Err(format!("a jq program may be {} KiB long at most", MAX_PROGRAM_BYTES >> 10));
    }
    let stack = (1 << 20) + text.len() * STACK_PER_BYTE;
    Ok(stacker::maybe_grow(stack, stack, work))
}

fn build<'s>(text: &'s str, arena: &'s Arena) -> Result<Compiled, Flaw<'s>> {
    let mut body = parse(text)?;
    let (regexes, reads_body) = (fixed_regexes(&mut body)?, reads_input(&mut body));
    locate(&mut body, text, arena);
    rewrite(&mut body, arena);
    if depth(&mut body) > MAX_NESTING {
        return Err(Flaw(text, format!("it is nested more than {MAX_NESTING} deep; move a part of it into a `def`")));
    }
    walk(&mut body, &mut |term| {
        if let Term::Def(definitions, _) = term {
            definitions.iter_mut().for_each(|it| count_calls(&mut it.body));
        }
    });
    count_calls(&mut body);

    let mut names = BTreeSet::new();
    note_names(&mut body, &mut names);
    let mut definitions = vec![Def { name: MAIN, args: Vec::new(), body }];
    // Only the definitions that it needs are compiled. Each can use only those before it.
    for definition in builtins::DEFINITIONS.iter().rev() {
        if names.contains(definition.name) {
            let mut definition: Def<'s> = definition.clone();
            rewrite(&mut definition.body, arena);
            note_names(&mut definition.body, &mut names);
            definitions.push(definition);
        }
    }
    let variables = Vec::from_iter(variables::NAMES.into_iter().filter(|name| names.contains(name)));
    let modules = Loader::new(definitions.into_iter().rev()).load(arena, File { code: MAIN, path: () });
    let compiler = Compiler::default().with_funs(builtins::natives()).with_global_vars(variables.clone());
    let filter = compiler.compile(modules.expect("the main module is one word")).map_err(|errors| {
        let (name, kind) = errors.into_iter().flat_map(|(_, errors)| errors).next().expect("a failure has an error");
        Flaw(name, undefined(name, &kind))
    })?;
    Ok(Compiled { text: text.into(), filter, regexes, variables, reads_body })
}

fn parse(text: &str) -> Result<Term<'_>, Flaw<'_>> {
    let mut tokens = Lexer::new(text).lex().map_err(|errors| unexpected(errors[0].0.as_str(), errors[0].1))?;
    if let Some(first) = tokens.first().filter(|first| ["import", "include"].contains(&first.0)) {
        return Err(Flaw(first.0, undefined(first.0, &Undefined::Mod)));
    }
    tokens::adapt(&mut tokens, text);
    Parser::new(&tokens).parse(Parser::term).map_err(|errors| {
        let (expected, found) = &errors[0];
        unexpected(expected.as_str(), Token::opt_as_str(*found, text))
    })
}

/// Replaces each `$__loc__` with its value.
fn locate<'s>(body: &mut Term<'s>, text: &'s str, arena: &'s Arena) {
    let string = |text| Term::Str(None, vec![StrPart::Str(text)]);
    walk(body, &mut |term| {
        if let Term::Obj(members) = term {
            for (name, value) in members.iter_mut().filter(|it| matches!(it, (Term::Var("$__loc__"), None))) {
                *value = Some(std::mem::replace(name, string("__loc__")));
            }
        } else if let Term::Var(name @ "$__loc__") = term {
            let line = Term::Num(&**arena.alloc(text[..load::span(text, name).start].split('\n').count().to_string()));
            *term = Term::Obj(vec![(string("file"), Some(string("<top-level>"))), (string("line"), Some(line))]);
        }
    });
}

fn note_names<'s>(term: &mut Term<'s>, names: &mut BTreeSet<&'s str>) {
    walk(term, &mut |term| {
        if let Term::Call(name, _) | Term::Var(name) | Term::Str(Some(name), _) = term {
            names.insert(name);
        }
    });
}

/// Compiles the regexes that the program spells out, so that a wrong one is found at load.
fn fixed_regexes<'s>(body: &mut Term<'s>) -> Result<regexes::Compiled, Flaw<'s>> {
    let (mut sources, mut redefined) = (Vec::new(), BTreeSet::new());
    walk(body, &mut |term| match term {
        Term::Def(definitions, _) => redefined.extend(definitions.iter().map(|it| it.name)),
        Term::Call(name, arguments) => {
            let of_split = (*name == "split" && arguments.len() == 2).then_some(1);
            let Some(place) = TAKE_A_REGEX.iter().find(|it| it.0 == *name).map(|it| it.1).or(of_split) else { return };
            let flags = match arguments.get(place) {
                None | Some(Term::Call("null", _)) => Some(String::new()),
                Some(flags) => text_of(flags, None),
            };
            let pattern = arguments.first().and_then(|pattern| text_of(pattern, None));
            sources.extend(pattern.zip(flags).map(|(pattern, flags)| (*name, regexes::source(&pattern, &flags))));
        }
        _ => {}
    });
    let mut compiled = regexes::Compiled::new();
    for (name, source) in sources.into_iter().filter(|(name, _)| !redefined.contains(name)) {
        let source =
            source.ok_or_else(|| Flaw(name, "a regex's flags are `g`, `i`, `m`, `n`, `p`, `s` and `x`".into()))?;
        // The last line says what is wrong. Those before it draw the pattern.
        let unusable = |flaw: String| {
            Flaw(
                name,
                format!(
                    "the regex is not usable: {}",
                    flaw.lines().last().unwrap_or_default().trim_start_matches("error: ")
                ),
            )
        };
        let regex = Regex::with_groups(&source).map_err(unusable)?;
        compiled.insert(source, regex);
        if compiled.values().map(Regex::compiled_bytes).sum::<usize>() > MAX_REGEX_BYTES {
            return Err(Flaw(name, format!("its regexes compile to more than {} MiB", MAX_REGEX_BYTES >> 20)));
        }
    }
    Ok(compiled)
}
