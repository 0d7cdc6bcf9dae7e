//! Runs a path that can select several values. Each match goes through all of the path's segments
//! before the next is looked for, so no list is built between two segments.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use super::Selected;
use super::ast::{Query, Segment, Selector};
use super::filter::{BodyPattern, Matches};
use crate::expr::budget::TooCostly;
use crate::expr::index::Index;
use crate::expr::json::holds_json;
use crate::expr::node::{Kind, Node};
use crate::expr::reading::Reading;

const STEPS_PER_NODE: usize = 3;
const STEPS_PER_MATCH: usize = 15;
/// A match's place in the list that is built here, and in the one that its reader makes of that.
const BYTES_PER_MATCH: usize = 48;

type Visit<'v, 'a> = &'v mut dyn FnMut(Node<'a>) -> Result<(), TooCostly>;

/// One path at work on one body.
pub(super) struct Run<'a> {
    pub root: Node<'a>,
    pub reading: &'a Reading,
    /// By the query's address. In a filter, a query from `$` gives the same for every item.
    pub root_matches: RefCell<HashMap<*const Query, Matches<'a>>>,
    pub last_pattern: RefCell<Option<BodyPattern>>,
    met_quoted_json: Cell<bool>,
}

/// `body` is what `index` was made of.
pub(super) fn select<'b>(
    query: &Query,
    index: &Index,
    body: &'b [u8],
    reading: &Reading,
) -> Result<Selected<'b>, TooCostly> {
    let (root_matches, last_pattern, met_quoted_json) = Default::default();
    let run = Run { root: index.root(), reading, root_matches, last_pattern, met_quoted_json };
    let (budget, mut values) = (reading.budget(), Vec::new());
    let mut memory = budget.hold();
    run.walk(&query.segments, run.root, &mut |node| {
        let written = &body[node.range()];
        budget.spend(STEPS_PER_MATCH)?;
        budget.scan(written.len())?;
        // A reader may have to copy a string to unescape it.
        memory.grow(BYTES_PER_MATCH + if node.kind() == Kind::String { written.len() } else { 0 })?;
        values.push(serde_json::from_slice(written).expect("each value of JSON is JSON"));
        Ok(())
    })?;
    Ok(Selected { values, met_quoted_json: run.met_quoted_json.get() })
}

impl<'a> Run<'a> {
    /// Visits what `segments` select from `node`, in the RFC's order.
    pub fn walk(&self, segments: &'a [Segment], node: Node<'a>, visit: Visit<'_, 'a>) -> Result<(), TooCostly> {
        self.reading.budget().spend(STEPS_PER_NODE)?;
        let Some((segment, rest)) = segments.split_first() else { return visit(node) };
        match node.kind() {
            Kind::Array | Kind::Object => {}
            Kind::String => return self.look_for_quoted_json(node, segment),
            _ => return Ok(()),
        }
        for selector in &segment.selectors {
            self.apply(selector, node, &mut |child| self.walk(rest, child, visit))?;
        }
        if segment.descendant {
            node.children().try_for_each(|child| self.walk(segments, child, visit))?;
        }
        Ok(())
    }

    fn apply(&self, selector: &'a Selector, node: Node<'a>, visit: Visit<'_, 'a>) -> Result<(), TooCostly> {
        self.reading.budget().spend(STEPS_PER_NODE)?;
        let length = node.items().len() as i64;
        let from_start = |index: i64| if index < 0 { index + length } else { index };
        let item = |place: i64| node.item(usize::try_from(place).ok()?);
        match selector {
            Selector::Name(name) => node.get(name, self.reading.budget())?.map_or(Ok(()), visit),
            Selector::Index(index) => item(from_start(*index)).map_or(Ok(()), visit),
            Selector::Wildcard => node.children().try_for_each(visit),
            Selector::Filter(test) => {
                node.children().try_for_each(|child| if self.passes(test, child)? { visit(child) } else { Ok(()) })
            }
            Selector::Slice { step: 0, .. } => Ok(()),
            Selector::Slice { start, end, step } => {
                let (start, end, stride) = (start.map(from_start), end.map(from_start), step.unsigned_abs() as usize);
                if *step > 0 {
                    let places = start.unwrap_or(0).max(0)..end.unwrap_or(length).min(length);
                    places.step_by(stride).filter_map(item).try_for_each(visit)
                } else {
                    let places = end.unwrap_or(-1).clamp(-1, length) + 1..=start.unwrap_or(length).min(length - 1);
                    places.rev().step_by(stride).filter_map(item).try_for_each(visit)
                }
            }
        }
    }

    fn look_for_quoted_json(&self, string: Node<'_>, segment: &Segment) -> Result<(), TooCostly> {
        if !self.met_quoted_json.get() {
            self.reading.budget().scan(string.range().len() * segment.selectors.len())?;
            let text = string.text();
            // `..` visits every string of the body, so a string counts only if it has a name that the path seeks.
            let may_have = |selector: &Selector| match selector {
                Selector::Name(name) => text.contains(&format!("\"{name}\"")),
                _ => true,
            };
            self.met_quoted_json
                .set(holds_json(&text) && (!segment.descendant || segment.selectors.iter().any(may_have)));
        }
        Ok(())
    }
}
