//! Rewrites a program's tokens, for the parts of jq's syntax that jaq's parser lacks or reads differently. It leaves
//! marks that `rewrite` then acts on.

use std::mem::take;

use jaq_core::load::lex::{StrPart, Tok, Token};
use jaq_core::load::span;

/// jaq reads `a * b % c` as `a * (b % c)`, and jq from left to right. So `%` is parsed as `* REMAINDER *`.
pub(super) const REMAINDER: &str = "$!remainder";
/// `as A ?// B` is parsed as `as [ALTERNATIVES, A, B]`.
pub(super) const ALTERNATIVES: &str = "$!alternatives";
/// Each is tried with every variable of all of them, so the program that they become grows with the square of their size.
const MAX_ALTERNATIVES: usize = 16;

type Tokens<'s> = Vec<Token<&'s str>>;

pub(super) fn adapt<'s>(tokens: &mut Tokens<'s>, program: &'s str) {
    let mut rest = take(tokens);
    rest.iter_mut().for_each(|token| adapt_inside(token, program));
    rest.reverse();
    while let Some(token) = rest.pop() {
        match (token, &rest[..]) {
            (Token("%", Tok::Sym), _) => tokens.extend([symbol("*"), Token(REMAINDER, Tok::Var), symbol("*")]),
            // `.5`
            (Token(point @ ".", _), [.., Token(digits, Tok::Num)])
                if span(program, point).end == span(program, digits).start =>
            {
                tokens.push(Token(&program[span(program, point).start..span(program, digits).end], Tok::Num));
                rest.pop();
            }
            (word @ Token("as", Tok::Word), [.., Token("//", _), Token("?", _), _]) => {
                tokens.extend([word, alternatives(&mut rest)])
            }
            (token, _) => tokens.push(token),
        }
    }
}

fn adapt_inside<'s>(token: &mut Token<&'s str>, program: &'s str) {
    match &mut token.1 {
        Tok::Block(tokens) => adapt(tokens, program),
        Tok::Str(parts) => {
            for part in parts {
                if let StrPart::Term(token) = part {
                    adapt_inside(token, program);
                }
            }
        }
        _ => {}
    }
}

/// Takes `A ?// B` from the end of `rest`, which is in reverse.
fn alternatives<'s>(rest: &mut Tokens<'s>) -> Token<&'s str> {
    let mut list = vec![Token(ALTERNATIVES, Tok::Var)];
    for count in 1.. {
        list.extend([symbol(",")].into_iter().chain(rest.pop()));
        if count == MAX_ALTERNATIVES || !matches!(rest[..], [.., Token("//", _), Token("?", _)]) {
            break;
        }
        rest.truncate(rest.len() - 2);
    }
    list.push(symbol("]"));
    Token("[", Tok::Block(list))
}

fn symbol(text: &str) -> Token<&str> {
    Token(text, Tok::Sym)
}
