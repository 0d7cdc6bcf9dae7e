//! A serde deserializer that lets the wanted type decide what a scalar means.

use pontoon_core::Size;
use pontoon_core::expr::{Condition, Field, Jq, Json, Template};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserializer, Error as _, IntoDeserializer, Visitor};

use super::access::{Parts, Variant};
use super::cursor::{A_LIST, A_MAP};
use super::retry::Error;
use super::{Cursor, one_or_more};
use crate::slips;
use crate::tree::{Node, scalar};

/// How the keys end that take a unit under [`Cursor::sizes_by_name`].
const SIZE_NAMES: [&str; 4] = ["_bytes", ".offload_over", ".swap_over", ".memory_limit"];

#[derive(Clone, Copy)]
pub(super) struct Reader<'r, 'a> {
    pub at: &'r Cursor<'a>,
    /// The paths of parts whose faults are already reported.
    pub left_out: &'r [String],
}

impl<'a> Reader<'_, 'a> {
    fn mismatch(self, wanted: &str) -> Error {
        Error::custom(self.at.node.mismatch(wanted))
    }

    fn scalar<T>(self, wanted: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T, Error> {
        self.at.node.text().and_then(parse).ok_or_else(|| self.mismatch(wanted))
    }

    fn integer<T: TryFrom<i128>>(self) -> Result<T, Error> {
        if self.at.sizes_by_name && SIZE_NAMES.iter().any(|ending| self.at.place.path.ends_with(ending)) {
            return self.size();
        }
        narrow(self.scalar("a whole number", scalar::integer)?)
    }

    fn size<T: TryFrom<i128>>(self) -> Result<T, Error> {
        narrow(self.scalar("a size such as `65536`, `64KiB` or `1MB`", scalar::size)?)
    }

    fn expect_map(self) -> Result<(), Error> {
        match self.at.node {
            Node::Null | Node::Map(_) => Ok(()),
            _ => Err(self.mismatch(A_MAP)),
        }
    }
}

fn narrow<T: TryFrom<i128>>(number: i128) -> Result<T, Error> {
    let flaw = if number < 0 && T::try_from(-1).is_err() { "must not be negative" } else { "is too large" };
    T::try_from(number).map_err(|_| Error::custom(format!("{number} {flaw}")))
}

macro_rules! integers {
    ($($deserialize:ident $visit:ident)*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.integer()?)
        }
    )*};
}

macro_rules! same_as {
    ($target:ident: $($deserialize:ident($($unused:ty),*))*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Error> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    integers! {
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32 deserialize_i64 visit_i64
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32 deserialize_u64 visit_u64
        deserialize_i128 visit_i128 deserialize_u128 visit_u128
    }
    same_as!(deserialize_f64: deserialize_f32());
    same_as!(deserialize_str: deserialize_string() deserialize_char() deserialize_identifier());
    same_as!(deserialize_str: deserialize_bytes() deserialize_byte_buf());
    same_as!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
    same_as!(deserialize_unit: deserialize_unit_struct(&'static str));

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.at.node {
            Node::Null => visitor.visit_unit(),
            Node::Scalar { text, plain: true } if scalar::is_boolean(text) => self.deserialize_bool(visitor),
            Node::Scalar { text, plain: true } if scalar::is_number(text) => match (text.parse(), text.parse()) {
                (Ok(unsigned), _) => visitor.visit_u64(unsigned),
                (_, Ok(signed)) => visitor.visit_i64(signed),
                _ => self.deserialize_f64(visitor),
            },
            Node::Scalar { text, .. } => visitor.visit_str(text),
            Node::List(_) => self.deserialize_seq(visitor),
            Node::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.scalar("`true` or `false`", scalar::boolean)?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.scalar("a number", scalar::float)?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let wanted = match self.at.node {
            Node::Map(_) => "text (quote a template that begins with `{`)",
            _ => "text",
        };
        visitor.visit_str(self.scalar(wanted, Some)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.at.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.expect_map()?;
        self.at.table(&[]);
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        match (name, self.at.node.text()) {
            (Json::NEWTYPE_NAME, _) => return visitor.visit_str(&self.at.node.to_json()),
            (Size::NEWTYPE_NAME, _) => return visitor.visit_newtype_struct(self.size::<usize>()?.into_deserializer()),
            (one_or_more::NEWTYPE_NAME, Some(_)) => {
                let only = Parts::new(vec![("", self.at.clone())], self.left_out);
                return visitor.visit_newtype_struct(SeqAccessDeserializer::new(only));
            }
            (Field::NEWTYPE_NAME, Some(text)) => slips::in_field(self.at, text),
            (Jq::NEWTYPE_NAME, Some(text)) => slips::in_program(self.at, text),
            (Template::NEWTYPE_NAME, Some(text)) => slips::in_template(self.at, text),
            _ => {}
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !matches!(self.at.node, Node::Null | Node::List(_)) {
            return Err(self.mismatch(A_LIST));
        }
        let items = self.at.items().into_iter().flatten().map(|item| ("", item));
        visitor.visit_seq(Parts::new(items.collect(), self.left_out))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.expect_map()?;
        visitor.visit_map(Parts::new(self.at.entries().unwrap_or_default(), self.left_out))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.expect_map()?;
        if name == Condition::STRUCT_NAME {
            slips::in_condition(self.at);
        }
        let table = self.at.table(&[keys, self.at.beside].concat());
        let mut entries = table.map(|table| table.entries).unwrap_or_default();
        entries.retain(|(key, _)| keys.contains(key));
        visitor.visit_map(Parts::of_struct(entries, self.left_out))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let spelling = |at: &Cursor<'_>| at.spelling("value", names).map_err(Error::custom);
        match self.at.node {
            Node::Map(entries) if entries.len() == 1 => {
                let key = entries.keys().next().map_or("", String::as_str);
                let node = Node::Scalar { text: key.into(), plain: false };
                let name = spelling(&Cursor { node: &node, ..self.at.clone() })?;
                visitor.visit_enum(Variant { name, content: Reader { at: &self.at.key(key), ..self } })
            }
            _ => visitor.visit_enum(spelling(self.at)?.into_deserializer()),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }
}
