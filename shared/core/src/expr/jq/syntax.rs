//! Questions about jaq's syntax tree.

use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{self, BinaryOp, Pattern};
use jaq_core::path::Part;

pub(super) type Term<'s> = parse::Term<&'s str>;
pub(super) type Def<'s> = parse::Def<&'s str>;

/// The terms directly inside `term`.
pub(super) fn children<'t, 's>(term: &'t mut Term<'s>) -> Vec<&'t mut Term<'s>> {
    match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) | Term::Arr(None) => Vec::new(),
        Term::Arr(Some(inner)) | Term::Neg(inner) | Term::Label(_, inner) => vec![inner],
        Term::Str(_, parts) => {
            parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect()
        }
        Term::Obj(members) => members.iter_mut().flat_map(|(name, value)| [name].into_iter().chain(value)).collect(),
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => {
            [&mut **left, right].into_iter().chain(keys_in(pattern)).collect()
        }
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, pattern, arguments) => {
            [&mut **source].into_iter().chain(keys_in(pattern)).chain(arguments).collect()
        }
        Term::TryCatch(body, handler) => [&mut **body].into_iter().chain(handler.as_deref_mut()).collect(),
        Term::IfThenElse(branches, otherwise) => {
            branches.iter_mut().flat_map(|(test, then)| [test, then]).chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(definitions, rest) => definitions.iter_mut().map(|it| &mut it.body).chain([&mut **rest]).collect(),
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(start, path) => {
            let indexes = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            [&mut **start].into_iter().chain(indexes.flatten()).collect()
        }
    }
}

fn keys_in<'t, 's>(pattern: &'t mut Pattern<&'s str>) -> Vec<&'t mut Term<'s>> {
    match pattern {
        Pattern::Var(_) => Vec::new(),
        Pattern::Arr(items) => items.iter_mut().flat_map(keys_in).collect(),
        Pattern::Obj(members) => {
            members.iter_mut().flat_map(|(key, inner)| [key].into_iter().chain(keys_in(inner))).collect()
        }
    }
}

pub(super) fn variables_in<'s>(pattern: &Pattern<&'s str>) -> Vec<&'s str> {
    match pattern {
        Pattern::Var(name) => vec![name],
        Pattern::Arr(items) => items.iter().flat_map(variables_in).collect(),
        Pattern::Obj(members) => members.iter().flat_map(|(_, inner)| variables_in(inner)).collect(),
    }
}

/// Visits `term` and every term inside it, the outer ones first.
pub(super) fn walk<'s>(term: &mut Term<'s>, visit: &mut dyn FnMut(&mut Term<'s>)) {
    visit(term);
    children(term).into_iter().for_each(|child| walk(child, visit));
}

/// How deep jaq recurses to evaluate it, calls apart.
pub(super) fn depth(term: &mut Term<'_>) -> usize {
    fn size(pattern: &Pattern<&str>) -> usize {
        match pattern {
            Pattern::Var(_) => 1,
            Pattern::Arr(items) => 1 + items.iter().map(size).sum::<usize>(),
            Pattern::Obj(members) => 1 + members.iter().map(|(_, inner)| size(inner)).sum::<usize>(),
        }
    }

    let own = match term {
        Term::Path(_, path) => path.0.len(),
        Term::BinOp(_, BinaryOp::Pipe(Some(pattern)), _) | Term::Fold(_, _, pattern, _) => size(pattern),
        Term::Call(_, arguments) => 1 + arguments.len(),
        _ => 1,
    };
    own + children(term).into_iter().map(depth).max().unwrap_or(0)
}

/// Whether it is plain that `term` gives one output at most.
pub(super) fn is_single(term: &mut Term<'_>) -> bool {
    match term {
        Term::Arr(_) => true,
        Term::Recurse | Term::Call(..) | Term::Fold(..) | Term::TryCatch(..) | Term::BinOp(_, BinaryOp::Comma, _) => {
            false
        }
        Term::Path(_, path) if path.0.iter().any(|(part, _)| matches!(part, Part::Range(None, None))) => false,
        _ => children(term).into_iter().all(is_single),
    }
}

/// Whether `term` may look at its input.
pub(super) fn reads_input(term: &mut Term<'_>) -> bool {
    match term {
        Term::Call("true" | "false" | "null" | "empty" | "now", arguments) => !arguments.is_empty(),
        Term::Id | Term::Recurse | Term::Call(..) | Term::Def(..) | Term::IfThenElse(_, None) => true,
        Term::BinOp(left, BinaryOp::Pipe(None), _) => reads_input(left),
        Term::Obj(members) if members.iter().any(|(name, value)| value.is_none() && !matches!(name, Term::Var(_))) => {
            true
        }
        _ => children(term).into_iter().any(reads_input),
    }
}

/// The text of a string, with what `interpolated` gives for each `\(…)`.
pub(super) fn text_of(term: &Term<'_>, interpolated: Option<&str>) -> Option<String> {
    let Term::Str(None, parts) = term else { return None };
    let pieces = parts.iter().map(|part| match part {
        StrPart::Str(text) => Some((*text).to_owned()),
        StrPart::Char(character) => Some(character.to_string()),
        StrPart::Term(_) => interpolated.map(String::from),
    });
    pieces.collect()
}
