//! Programs that load, and probably do not do what their writer meant.

use jaq_core::load::lex::{Tok, Token};
use jaq_core::load::parse::BinaryOp;
use jaq_core::load::{Lexer, span};

use super::Jq;
use super::compile::with_stack_for;
use super::syntax::Term;

impl Jq {
    /// Why a program that is not in a YAML `|` block may have lost its end. YAML joins the lines of any other text, and a
    /// comment then takes in the lines after it.
    #[doc(hidden)]
    pub fn comment_slip(program: &str) -> Option<&'static str> {
        let has_comment =
            with_stack_for(program, || Lexer::new(program).lex().is_ok_and(|it| has_comment(&it, program, program)));
        has_comment
            .ok()?
            .then_some("a `#` hides the rest of its line, and YAML may have joined the lines; use a `|` block")
    }

    /// Why a program is probably wrong as a condition.
    #[doc(hidden)]
    pub fn condition_slip(program: &str) -> Option<&'static str> {
        let assigns =
            || matches!(jaq_core::load::parse(program, |it| it.term()), Some(Term::BinOp(_, BinaryOp::Assign, _)));
        with_stack_for(program, assigns).ok()?.then_some("`=` assigns, so this condition always holds; `==` compares")
    }
}

/// Whether a `#` stands between the `tokens` of `text`, which is a part of `program`.
fn has_comment(tokens: &[Token<&str>], text: &str, program: &str) -> bool {
    let mut from = span(program, text).start;
    let is_in_or_before = |Token(written, kind): &Token<&str>| {
        let (place, is_inside) =
            (span(program, written), matches!(kind, Tok::Block(inner) if has_comment(inner, written, program)));
        is_inside || program[std::mem::replace(&mut from, place.end)..place.start].contains('#')
    };
    tokens.iter().any(is_in_or_before) || program[from..span(program, text).end].contains('#')
}
