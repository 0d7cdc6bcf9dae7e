//! Looks for a pattern's fields in a body.
//!
//! Every call that recurses steps into the body, so the index's limit on depth bounds the stack. Throughout, `at` is
//! the number of bytes of a field's path that lead to the node, with the dot that follows them.

use std::borrow::Cow;

use super::{Field, Flattened};
use crate::expr::budget::{Budget, TooCostly, all, any};
use crate::expr::node::{Kind, Node};

const STEPS_PER_NODE: usize = 3;
const STEPS_PER_LOOKUP: usize = 3;
const STEPS_PER_ALLOCATION: usize = 8;

/// What a body has for one field. Of several values, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    Nothing,
    Mismatch,
    Match,
}

pub(super) fn matches(pattern: &Flattened, root: Node<'_>, budget: &Budget) -> Result<bool, TooCostly> {
    let (search, fields) = (Search { budget }, &pattern.fields);
    budget.spend(STEPS_PER_ALLOCATION)?;
    budget.scan(fields.len())?;
    // Combinations share fields. Looking for each field once rules most of them out at little cost.
    let mut known = vec![None; fields.len()];
    let mut is_possible = |place: usize| {
        if known[place].is_none() {
            known[place] = Some(fields[place].may_be_missing || search.alone(root, &fields[place], 0)?);
        }
        Ok(known[place] == Some(true))
    };
    any(&pattern.combinations, |places| {
        budget.spend(places.len())?;
        if root.kind() != Kind::Object {
            return Ok(places.iter().all(|place| fields[*place].may_be_missing));
        }
        if pattern.combinations.len() > 1 && !all(places.iter().copied(), &mut is_possible)? {
            return Ok(false);
        }
        search.together(root, &Vec::from_iter(places.iter().map(|place| &fields[*place])), 0)
    })
}

struct Search<'a> {
    budget: &'a Budget,
}

impl Search<'_> {
    /// Whether all of `fields` match, with those that pass through one array taking their values from one item.
    fn together(&self, node: Node<'_>, fields: &[&Field], at: usize) -> Result<bool, TooCostly> {
        self.budget.spend(STEPS_PER_NODE)?;
        match node.kind() {
            Kind::Object if fields.len() > 1 => self.in_object(node, fields, at),
            Kind::Array if fields.len() > 1 => self.in_array(node, fields, at),
            _ => all(fields, |field| self.alone(node, field, at)),
        }
    }

    fn in_object(&self, object: Node<'_>, fields: &[&Field], at: usize) -> Result<bool, TooCostly> {
        // The fields are sorted, so those that lead into one member come one after another.
        let mut groups: Vec<(Node<'_>, usize, Vec<&Field>)> = Vec::new();
        for field in fields {
            self.budget.spend(STEPS_PER_ALLOCATION)?;
            let mut members = self.members(object, field, at);
            let is_met = match (members.next().transpose()?, members.next().transpose()?) {
                (None, _) => field.may_be_missing,
                (Some((member, next)), None) if next > field.path.len() => self.alone(member, field, next)?,
                (Some((member, next)), None) => {
                    match groups.last_mut() {
                        Some((last, _, group)) if last.range() == member.range() => group.push(field),
                        _ => groups.push((member, next, vec![field])),
                    }
                    continue;
                }
                // The object has both `a` and `a.b`, and the value may come from either.
                (Some(_), Some(_)) => self.alone(object, field, at)?,
            };
            if !is_met {
                return Ok(false);
            }
        }
        all(groups, |(member, next, group)| self.together(member, &group, next))
    }

    /// EventBridge takes the fields in the order of their paths, and the first that has a value chooses the item. So a
    /// field before that one must be missing from the whole array, but a later one only from the chosen item.
    fn in_array(&self, array: Node<'_>, mut fields: &[&Field], at: usize) -> Result<bool, TooCostly> {
        let is_missing =
            |node, field: &Field| Ok(field.may_be_missing && self.find(node, field, at)? == Found::Nothing);
        while let [first, rest @ ..] = fields {
            if !is_missing(array, first)? {
                return any(array.items(), |item| Ok(!is_missing(item, first)? && self.together(item, fields, at)?));
            }
            fields = rest;
        }
        Ok(true)
    }

    /// Whether one field matches, whatever items the others take their values from.
    fn alone(&self, node: Node<'_>, field: &Field, at: usize) -> Result<bool, TooCostly> {
        let found = self.find(node, field, at)?;
        Ok(found == Found::Match || (found == Found::Nothing && field.may_be_missing))
    }

    fn find(&self, node: Node<'_>, field: &Field, at: usize) -> Result<Found, TooCostly> {
        self.budget.spend(STEPS_PER_NODE)?;
        match node.kind() {
            Kind::Array => self.find_in_any(node.items().map(|item| Ok((item, at))), field),
            Kind::Object => self.find_in_any(self.members(node, field, at), field),
            _ if at <= field.path.len() => Ok(Found::Nothing),
            kind => {
                let text = self.text(node)?;
                let is_accepted = any(&field.matchers, |matcher| matcher.accepts(kind, &text, self.budget))?;
                Ok(if is_accepted { Found::Match } else { Found::Mismatch })
            }
        }
    }

    fn find_in_any<'a>(
        &self,
        nodes: impl Iterator<Item = Result<(Node<'a>, usize), TooCostly>>,
        field: &Field,
    ) -> Result<Found, TooCostly> {
        let mut best = Found::Nothing;
        for next in nodes {
            let (node, at) = next?;
            best = best.max(self.find(node, field, at)?);
            if best == Found::Match {
                break;
            }
        }
        Ok(best)
    }

    /// The members that the path can lead to next, each with its `at`. A name in the body may have dots of its own, so
    /// for the path `a.b` they are `a` and `a.b`.
    fn members<'a>(
        &self,
        object: Node<'a>,
        field: &Field,
        at: usize,
    ) -> impl Iterator<Item = Result<(Node<'a>, usize), TooCostly>> {
        let mut next = at;
        field.path.get(at..).into_iter().flat_map(|rest| rest.split('.')).filter_map(move |name| {
            next += name.len() + 1;
            let paid = self.budget.spend(STEPS_PER_LOOKUP).and_then(|()| self.budget.scan(name.len()));
            let member = paid.and_then(|()| object.get(&field.path[at..next - 1], self.budget));
            member.map(|member| member.map(|member| (member, next))).transpose()
        })
    }

    fn text<'a>(&self, value: Node<'a>) -> Result<Cow<'a, str>, TooCostly> {
        self.budget.scan(value.range().len())?;
        let text = value.text();
        // Undoing a string's escapes takes two copies of it.
        if let Cow::Owned(_) = text {
            self.budget.spend(STEPS_PER_ALLOCATION)?;
            self.budget.scan(2 * value.range().len())?;
        }
        Ok(text)
    }
}
