//! Hands serde the parts of a list, map or enum, and places their errors.

use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};

use super::Cursor;
use super::deserializer::Reader;
use super::retry::Error;
use crate::tree::Node;

/// The entries of a map, or the items of a list with no keys.
pub(super) struct Parts<'r, 'a> {
    rest: std::vec::IntoIter<(&'r str, Cursor<'a>)>,
    value: Option<Cursor<'a>>,
    left_out: &'r [String],
    is_struct: bool,
}

impl<'r, 'a> Parts<'r, 'a> {
    pub fn new(mut parts: Vec<(&'r str, Cursor<'a>)>, left_out: &'r [String]) -> Self {
        parts.retain(|(_, part)| !left_out.contains(&part.place.path));
        Self { rest: parts.into_iter(), value: None, left_out, is_struct: false }
    }

    pub fn of_struct(parts: Vec<(&'r str, Cursor<'a>)>, left_out: &'r [String]) -> Self {
        Self { is_struct: true, ..Self::new(parts, left_out) }
    }
}

fn read_part<'de, S: DeserializeSeed<'de>>(seed: S, at: &Cursor<'_>, left_out: &[String]) -> Result<S::Value, Error> {
    seed.deserialize(Reader { at, left_out }).map_err(|error| error.at(at))
}

impl<'de> de::SeqAccess<'de> for Parts<'_, '_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.rest.next().map(|(_, item)| read_part(seed, &item, self.left_out)).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_, '_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        let node = Node::Scalar { text: key.into(), plain: false };
        let key = read_part(seed, &Cursor { node: &node, ..value.clone() }, self.left_out)?;
        self.value = Some(value);
        Ok(Some(key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let value = self.value.take().ok_or_else(|| Error::custom("a value was asked for before its key"))?;
        read_part(seed, &value, self.left_out).map_err(|error| error.blank_if(self.is_struct && value.is_null()))
    }
}

/// An enum written as `{ name: content }`.
pub(super) struct Variant<'r, 'a> {
    pub name: &'static str,
    pub content: Reader<'r, 'a>,
}

impl<'de> de::EnumAccess<'de> for Variant<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        de::Deserialize::deserialize(self.content)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.content)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        self.content.deserialize_tuple(length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, keys: &'static [&'static str], visitor: V) -> Result<V::Value, Error> {
        self.content.deserialize_struct(self.name, keys, visitor)
    }
}
