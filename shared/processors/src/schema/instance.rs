//! Shows an indexed body to the `jsonschema` crate, and spends from the budget whenever it looks.
//!
//! The crate has no way to stop early. So once the budget is spent, every value reads as `null` and
//! every list as ended. The check then finishes at once, and its answer is not used.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};
use pontoon_core::expr::{Kind, Node, Reading, TooCostly};
use serde_json::{Number, Value};

const STEPS_PER_LOOK: usize = 2;
const STEPS_PER_NUMBER: usize = 10;
const STEPS_PER_HASH: usize = 15;
/// An entry of the table that `uniqueItems` builds, with the table's spare room.
const BYTES_PER_UNIQUE_ITEM: usize = 64;

/// The crate's name for this way of holding JSON.
pub(super) struct Indexed;

#[derive(Clone, Copy)]
pub(super) enum Instance<'a> {
    Value(Paid<'a>),
    /// A member's name, as `propertyNames` asks for it. It was paid for when it was listed.
    Name(&'a str),
}

/// A value, and the reading that pays for looking at it.
#[derive(Clone, Copy)]
pub(super) struct Paid<'a> {
    pub node: Node<'a>,
    pub reading: &'a Reading,
}

impl json::Json for Indexed {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    const SORTED_MEMBERS: bool = true;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, visit: impl FnOnce(Instance<'_>) -> T) -> T {
        visit(Instance::Name(string))
    }
}

impl<'a> Instance<'a> {
    fn of_kind(self, wanted: Kind) -> Option<Paid<'a>> {
        if let Self::Value(paid) = self { Some(paid).filter(|paid| paid.kind() == wanted) } else { None }
    }
}

impl<'a> Paid<'a> {
    fn pay(self, steps: usize) -> bool {
        self.reading.budget().spend(steps).is_ok()
    }

    fn kind(self) -> Kind {
        if self.pay(STEPS_PER_LOOK) { self.node.kind() } else { Kind::Null }
    }

    fn text(self) -> Cow<'a, str> {
        self.reading.budget().scan(self.node.range().len()).map(|()| self.node.text()).unwrap_or_default()
    }

    fn with(self, node: Node<'a>) -> Self {
        Self { node, ..self }
    }

    /// Values that are equal hash alike, so `1` hashes as `1.0` does.
    fn hash_into(self, state: &mut impl Hasher) -> Result<(), TooCostly> {
        self.reading.budget().spend(STEPS_PER_HASH)?;
        let (kind, node) = (self.node.kind(), self.node);
        (kind, node.items().len() + node.members().len()).hash(state);
        match kind {
            // Adding zero turns -0 into 0.
            Kind::Number => self.text().parse().map(|float: f64| (float + 0.0).to_bits()).ok().hash(state),
            Kind::Array | Kind::Object => {}
            _ => self.text().hash(state),
        }
        let mut parts = node.items().chain(node.members().flat_map(<[_; 2]>::from));
        parts.try_for_each(|part| self.with(part).hash_into(state))
    }

    /// The crate's own `uniqueItems` would build every item as a tree.
    fn has_unique_items(self) -> Result<bool, TooCostly> {
        let (budget, hashing) = (self.reading.budget(), RandomState::new());
        let (mut seen, mut memory) = (HashMap::new(), budget.hold());
        for item in self.node.items() {
            let mut state = hashing.build_hasher();
            self.with(item).hash_into(&mut state)?;
            // Long numbers can differ and still be one float, so a taken place is no proof.
            let mut place = state.finish();
            while let Some(earlier) = seen.get(&place) {
                if item.equals(*earlier, budget)? {
                    return Ok(false);
                }
                place = place.wrapping_add(1);
            }
            memory.grow(BYTES_PER_UNIQUE_ITEM)?;
            seen.insert(place, item);
        }
        Ok(true)
    }
}

impl<'a> json::Node<'a, Indexed> for Instance<'a> {
    type Object = Paid<'a>;
    type Array = Paid<'a>;
    type Number = Number;

    fn as_object(&self) -> Option<Paid<'a>> {
        self.of_kind(Kind::Object)
    }

    fn as_array(&self) -> Option<Paid<'a>> {
        self.of_kind(Kind::Array)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        if let Self::Name(name) = *self { Some(name.into()) } else { self.of_kind(Kind::String).map(Paid::text) }
    }

    /// A number beyond a float's range counts as the largest float.
    fn as_number(&self) -> Option<Number> {
        let text = self.of_kind(Kind::Number).filter(|paid| paid.pay(STEPS_PER_NUMBER))?.text();
        text.parse().ok().or_else(|| Number::from_f64(if text.starts_with('-') { f64::MIN } else { f64::MAX }))
    }

    fn is_number(&self) -> bool {
        self.of_kind(Kind::Number).is_some()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.of_kind(Kind::Boolean).map(|paid| paid.text() == "true")
    }

    fn is_null(&self) -> bool {
        self.of_kind(Kind::Null).is_some()
    }

    fn json_type(&self) -> JsonType {
        let Self::Value(paid) = self else { return JsonType::String };
        match paid.kind() {
            Kind::Boolean => JsonType::Boolean,
            Kind::Number => JsonType::Number,
            Kind::String => JsonType::String,
            Kind::Array => JsonType::Array,
            Kind::Object => JsonType::Object,
            _ => JsonType::Null,
        }
    }

    fn equals_value(&self, expected: &Value) -> bool {
        match expected {
            Value::Array(expected) => self.as_array().is_some_and(|array| {
                json::Array::len(&array) == expected.len()
                    && json::Array::elements(&array).zip(expected).all(|(item, expected)| item.equals_value(expected))
            }),
            Value::Object(expected) => self.as_object().is_some_and(|object| {
                let has = |(name, value)| json::Object::get(&object, name).is_some_and(|it| it.equals_value(value));
                json::Object::len(&object) == expected.len() && expected.iter().all(has)
            }),
            Value::String(expected) => self.as_string().is_some_and(|text| text == *expected),
            _ => json::cmp::equal(&self.to_value(), expected),
        }
    }

    /// Beyond the uses above, the crate wants this only to quote in an error, and Pontoon's errors
    /// quote no value. So text, arrays and objects come out empty.
    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(match self.json_type() {
            JsonType::Null => Value::Null,
            JsonType::Boolean => self.as_boolean().into(),
            JsonType::Number | JsonType::Integer => self.as_number().into(),
            JsonType::String => "".into(),
            JsonType::Array => Value::Array(Vec::new()),
            JsonType::Object => Value::Object(Default::default()),
        })
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(match self {
            Self::Value(paid) => NodeIdentity::new(paid.node.range().start),
            Self::Name(name) => NodeIdentity::tagged(name.as_ptr().addr(), 1),
        })
    }
}

impl<'a> json::Object<'a, Indexed> for Paid<'a> {
    type Node = Instance<'a>;
    type MemberName = Cow<'a, str>;
    type MembersIter = Box<dyn Iterator<Item = (Cow<'a, str>, Instance<'a>)> + 'a>;

    fn len(&self) -> usize {
        self.node.members().len()
    }

    fn get(&self, name: &String) -> Option<Instance<'a>> {
        self.node.get(name, self.reading.budget()).ok()?.map(|value| Instance::Value(self.with(value)))
    }

    fn members(&self) -> Self::MembersIter {
        let object = *self;
        let members = object.node.members().take_while(move |_| object.pay(STEPS_PER_LOOK));
        Box::new(members.map(move |(name, value)| (object.with(name).text(), Instance::Value(object.with(value)))))
    }
}

impl<'a> json::Array<'a, Indexed> for Paid<'a> {
    type Node = Instance<'a>;
    type ElementsIter = Box<dyn Iterator<Item = Instance<'a>> + 'a>;

    fn len(&self) -> usize {
        self.node.items().len()
    }

    fn elements(&self) -> Self::ElementsIter {
        let array = *self;
        let items = array.node.items().take_while(move |_| array.pay(STEPS_PER_LOOK));
        Box::new(items.map(move |item| Instance::Value(array.with(item))))
    }

    fn is_unique(&self) -> bool {
        self.has_unique_items().unwrap_or(false)
    }
}
