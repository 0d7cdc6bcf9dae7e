//! Rewrites a program before jaq compiles it, so that it means what it means in jq and stays within its limits.
//!
//! The names that begin with `!` or `$!` cannot be written in a program, so a program cannot take them over.

use std::collections::BTreeSet;
use std::mem::take;

use jaq_core::load::Arena;
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{BinaryOp, Pattern};
use jaq_core::ops::Math;
use jaq_core::path::{Opt, Part, Path};

use super::syntax::{Def, Term, children, is_single, text_of, variables_in};
use super::tokens::{ALTERNATIVES, REMAINDER};

const RIGHT: &str = "$!right";
const INPUT: &str = "$!input";
const BODY: &str = "!body";

/// Rewrites `term` and every term inside it. `arena` keeps the text that this adds.
pub(super) fn rewrite<'s>(term: &mut Term<'s>, arena: &'s Arena) {
    if let Term::BinOp(_, BinaryOp::Comma, _) = term {
        let mut items = Vec::new();
        list_items(take(term), &mut items);
        items.iter_mut().for_each(|item| rewrite(item, arena));
        *term = balanced(&mut items);
        return;
    }
    children(term).into_iter().for_each(|child| rewrite(child, arena));
    *term = match take(term) {
        // jaq's own takes longer for each value the deeper that is, and that time cannot be counted.
        Term::Recurse => Term::Call("!descend", Vec::new()),
        Term::BinOp(source, BinaryOp::Pipe(Some(Pattern::Arr(patterns))), body)
            if matches!(patterns[0], Pattern::Var(ALTERNATIVES)) =>
        {
            alternatives(*source, &patterns[1..], *body)
        }
        Term::BinOp(left, operator, right) => binary(*left, operator, *right),
        Term::Fold(kind, source, Pattern::Arr(patterns), arguments)
            if matches!(patterns[0], Pattern::Var(ALTERNATIVES)) =>
        {
            // The source gives the variables' values as a list, which the fold takes apart again.
            let names = variables_of(&patterns[1..]);
            let values = balanced(&mut Vec::from_iter(names.iter().map(|name| Term::Var(*name))));
            let lists = alternatives(*source, &patterns[1..], Term::Arr(Some(values.into())));
            Term::Fold(
                kind,
                lists.into(),
                Pattern::Arr(names.into_iter().map(Pattern::Var).collect()),
                fold(kind, arguments),
            )
        }
        Term::Fold(kind, source, pattern, arguments) => Term::Fold(kind, source, pattern, fold(kind, arguments)),
        Term::Str(format, parts) => interpolation(format, parts),
        // A program's own words for an error are safe to log, and what it puts between them is not.
        Term::Call("error", mut arguments) => match arguments.first().and_then(|message| text_of(message, Some("…")))
        {
            Some(outline) if arguments.len() == 1 => {
                arguments.push(Term::Str(None, vec![StrPart::Str(arena.alloc(outline))]));
                Term::Call("!error", arguments)
            }
            _ => Term::Call("error", arguments),
        },
        other => other,
    };
}

/// Makes each call of the function with this `body` count towards the limit on nested calls.
pub(super) fn count_calls(body: &mut Term<'_>) {
    *body = Term::Call("!call", vec![take(body)]);
}

fn list_items<'s>(term: Term<'s>, items: &mut Vec<Term<'s>>) {
    let Term::BinOp(left, BinaryOp::Comma, right) = term else { return items.push(term) };
    list_items(*left, items);
    list_items(*right, items);
}

/// `a, b, c, d` as `(a, b), (c, d)`, so that a long list is not also a deep one.
fn balanced<'s>(items: &mut [Term<'s>]) -> Term<'s> {
    if let [only] = items {
        return take(only);
    }
    let (left, right) = items.split_at_mut(items.len() / 2);
    join(balanced(left), BinaryOp::Comma, balanced(right))
}

fn join<'s>(left: Term<'s>, operator: BinaryOp<&'s str>, right: Term<'s>) -> Term<'s> {
    Term::BinOp(left.into(), operator, right.into())
}

/// `source as name | body`.
fn bind<'s>(source: Term<'s>, name: &'s str, body: Term<'s>) -> Term<'s> {
    join(source, BinaryOp::Pipe(Some(Pattern::Var(name))), body)
}

/// `source as A ?// B | body`. Each pattern is tried in turn, until neither it nor the body raises an error. The
/// variables that it lacks are `null`.
fn alternatives<'s>(source: Term<'s>, patterns: &[Pattern<&'s str>], body: Term<'s>) -> Term<'s> {
    let names = variables_of(patterns);
    let attempt = |pattern: &Pattern<&'s str>| {
        let call = Term::Call(BODY, names.iter().map(|name| Term::Var(*name)).collect());
        join(
            Term::Var(INPUT),
            BinaryOp::Pipe(None),
            join(Term::Var(RIGHT), BinaryOp::Pipe(Some(pattern.clone())), call),
        )
    };
    let attempts = patterns.iter().rev().map(attempt);
    let tries = attempts.reduce(|later, first| Term::TryCatch(first.into(), Some(later.into()))).unwrap_or_default();
    let with_nulls = names.iter().fold(tries, |rest, name| bind(Term::Call("null", Vec::new()), name, rest));
    let definition = Def { name: BODY, args: names, body };
    bind(source, RIGHT, bind(Term::Id, INPUT, Term::Def(vec![definition], with_nulls.into())))
}

fn variables_of<'s>(patterns: &[Pattern<&'s str>]) -> Vec<&'s str> {
    Vec::from_iter(BTreeSet::from_iter(patterns.iter().flat_map(variables_in)))
}

fn binary<'s>(mut left: Term<'s>, operator: BinaryOp<&'s str>, mut right: Term<'s>) -> Term<'s> {
    // jaq changes a value as it walks it. jq finds all the paths first, which gives other results and allows more.
    let modify = |left, change| Term::Call("!modify", vec![left, change]);
    let assign = |left, right, change| bind(Term::Call("!eager", vec![right]), RIGHT, modify(left, change));
    match (&mut left, operator) {
        (_, BinaryOp::Update) => modify(left, right),
        (_, BinaryOp::Assign) => assign(left, right, Term::Var(RIGHT)),
        (_, BinaryOp::UpdateAlt) => assign(left, right, join(Term::Id, BinaryOp::Alt, Term::Var(RIGHT))),
        (_, BinaryOp::UpdateMath(math)) => assign(left, right, join(Term::Id, BinaryOp::Math(math), Term::Var(RIGHT))),
        (Term::BinOp(dividend, BinaryOp::Math(Math::Mul), mark), BinaryOp::Math(Math::Mul))
            if matches!(**mark, Term::Var(REMAINDER)) =>
        {
            binary(take(dividend), BinaryOp::Math(Math::Rem), right)
        }
        // If both sides have several outputs, jq goes through the left ones first, and jaq through the right ones.
        (_, operator @ (BinaryOp::Math(_) | BinaryOp::Cmp(_))) => match is_single(&mut right) || is_single(&mut left) {
            true => join(left, operator, right),
            false => bind(right, RIGHT, join(left, operator, Term::Var(RIGHT))),
        },
        (_, operator) => join(left, operator, right),
    }
}

/// A string is the sum of its parts, so the order of its outputs is that of `+`.
fn interpolation<'s>(format: Option<&'s str>, mut parts: Vec<StrPart<&'s str, Term<'s>>>) -> Term<'s> {
    let generates =
        |part: &mut StrPart<_, Term<'s>>| if let StrPart::Term(term) = part { !is_single(term) } else { false };
    let places =
        Vec::from_iter(parts.iter_mut().map(generates).enumerate().filter_map(|(place, is)| is.then_some(place)));
    let [_, .., last] = places[..] else { return Term::Str(format, parts) };
    let end = Term::Str(format, parts.split_off(last));
    binary(interpolation(format, parts), BinaryOp::Math(Math::Add), end)
}

/// In jq the next state is the last output of the update, or `null` if it has none. jaq would follow each output.
fn fold<'s>(kind: &str, mut arguments: Vec<Term<'s>>) -> Vec<Term<'s>> {
    let of_input = |part| Term::Path(Term::Id.into(), Path(vec![(part, Opt::Essential)]));
    let (pipe, list) =
        (|left, right| join(left, BinaryOp::Pipe(None), right), |items| Term::Arr(Some(Box::new(items))));
    match (kind, &mut arguments[..]) {
        ("reduce", [start, update]) => vec![take(start), Term::Call("!last", vec![take(update)])],
        // The state is the list of the update's outputs, each of which is to be extracted.
        ("foreach", [start, update, extract @ ..]) if extract.len() <= 1 => vec![
            pipe(take(start), list(Term::Id)),
            list(pipe(of_input(Part::Index(Term::Num("-1"))), take(update))),
            pipe(of_input(Part::Range(None, None)), extract.first_mut().map(take).unwrap_or_default()),
        ],
        _ => arguments,
    }
}
