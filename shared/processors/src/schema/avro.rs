//! One Avro datum in the binary encoding, with no container or registry header.

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::{DecimalSchema, InnerDecimalSchema, Names, ResolvedSchema};
use pontoon_core::expr::Budget;

use super::violation::Violation;
use super::wire::{Wire, deeper, text};

/// A `null` or an empty record takes no bytes, so a few bytes can declare any number of them.
const STEPS_PER_VALUE: usize = 4;
/// `apache-avro` reads those that are not plain numbers.
const STEPS_PER_LOGICAL_VALUE: usize = 60;

pub(super) struct Checker {
    root: Schema,
    names: Names,
}

impl Checker {
    pub(super) fn new(source: &str) -> Result<Self, String> {
        // YAML takes the quotes off a schema that is only a type's name.
        let is_bare_name = !source.is_empty() && source.bytes().all(|byte| byte.is_ascii_lowercase());
        let quoted = format!("{source:?}");
        let json = if is_bare_name { &quoted } else { source };
        // The library's own error does not say what is wrong with the JSON, or where.
        serde_json::from_str::<serde::de::IgnoredAny>(json)
            .map_err(|error| format!("it is not valid JSON: {error}"))?;
        let root = Schema::parse_str(json).map_err(|error| error.to_string())?;
        let resolved = ResolvedSchema::new(&root).map_err(|error| error.to_string())?;
        // The library lists a type with no namespace under the enclosing namespace, where a reference
        // would not find it. So each type is kept under its own name.
        let types = resolved.get_names().values();
        let names = types.filter_map(|schema| Some((schema.name()?.clone(), (*schema).clone()))).collect();
        Ok(Self { root, names })
    }

    pub(super) fn check(&self, body: &[u8], budget: &Budget) -> Result<(), Violation> {
        budget.scan(body.len())?;
        let mut walk = Walk { wire: Wire(body), names: &self.names, budget };
        walk.value(&self.root, 0)?;
        match walk.wire.0.len() {
            0 => Ok(()),
            extra => Err(Violation::new(format_args!("{extra} bytes follow the datum"))),
        }
    }
}

struct Walk<'a> {
    wire: Wire<'a>,
    names: &'a Names,
    budget: &'a Budget,
}

impl<'a> Walk<'a> {
    fn value(&mut self, schema: &Schema, depth: usize) -> Result<(), Violation> {
        self.budget.spend(STEPS_PER_VALUE)?;
        match schema {
            Schema::Ref { name } => {
                self.value(self.names.get(name).ok_or_else(|| Violation::new("its type is not defined"))?, depth)
            }
            Schema::Union(union) => {
                let index = self.index(union.variants().len(), "union")?;
                self.value(&union.variants()[index], depth)
            }
            Schema::Record(record) => record.fields.iter().try_for_each(|field| {
                self.value(&field.schema, deeper(depth)?).map_err(|violation| violation.within(&field.name))
            }),
            Schema::Array(array) => self.items(|walk, index| {
                walk.value(&array.items, deeper(depth)?).map_err(|violation| violation.within(index))
            }),
            Schema::Map(map) => self.items(|walk, _| {
                let key = text(walk.bytes()?)?;
                walk.value(&map.types, deeper(depth)?).map_err(|violation| violation.within(key))
            }),
            scalar => self.scalar(scalar),
        }
    }

    fn scalar(&mut self, schema: &Schema) -> Result<(), Violation> {
        match schema {
            Schema::Null => Ok(()),
            Schema::Boolean => match self.wire.take(1)? {
                [0 | 1] => Ok(()),
                _ => Err(Violation::new("a boolean is neither 0 nor 1")),
            },
            Schema::Int | Schema::Date | Schema::TimeMillis => {
                i32::try_from(self.long()?).map(drop).map_err(|_| Violation::new("an int is out of range"))
            }
            Schema::Long
            | Schema::TimeMicros
            | Schema::TimestampMillis
            | Schema::TimestampMicros
            | Schema::TimestampNanos
            | Schema::LocalTimestampMillis
            | Schema::LocalTimestampMicros
            | Schema::LocalTimestampNanos => self.long().map(drop),
            Schema::Float => self.wire.take(4).map(drop),
            Schema::Double => self.wire.take(8).map(drop),
            Schema::String => text(self.bytes()?).map(drop),
            Schema::Enum(symbols) => self.index(symbols.symbols.len(), "enum").map(drop),
            Schema::Bytes | Schema::Decimal(DecimalSchema { inner: InnerDecimalSchema::Bytes, .. }) => {
                self.bytes().map(drop)
            }
            // Its bytes hold the digits, and then the scale.
            Schema::BigDecimal => {
                let mut parts = Walk { wire: Wire(self.bytes()?), ..*self };
                parts.bytes()?;
                parts.long().map(drop)
            }
            Schema::Fixed(fixed) | Schema::Decimal(DecimalSchema { inner: InnerDecimalSchema::Fixed(fixed), .. }) => {
                self.wire.take(fixed.size).map(drop)
            }
            // Durations and UUIDs.
            logical => {
                self.budget.spend(STEPS_PER_LOGICAL_VALUE)?;
                let read =
                    GenericDatumReader::builder(logical).build().and_then(|reader| reader.read_value(&mut self.wire.0));
                read.map(drop).map_err(|_| Violation::new("the value does not fit its logical type"))
            }
        }
    }

    /// Reads the blocks of an array or a map.
    fn items(&mut self, mut item: impl FnMut(&mut Self, usize) -> Result<(), Violation>) -> Result<(), Violation> {
        let mut index = 0;
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            // A negative count is followed by the block's size, which readers trust in order to skip it.
            let declared_size = (count < 0).then(|| self.long()).transpose()?;
            let before = self.wire.0.len();
            for _ in 0..count.unsigned_abs() {
                item(self, index)?;
                index += 1;
            }
            if declared_size.is_some_and(|size| usize::try_from(size) != Ok(before - self.wire.0.len())) {
                return Err(Violation::new("a block is not the size that it declares"));
            }
        }
    }

    fn long(&mut self) -> Result<i64, Violation> {
        let zigzag = self.wire.varint()?;
        Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    fn bytes(&mut self) -> Result<&'a [u8], Violation> {
        let length = self.long()?;
        self.wire.take(length)
    }

    fn index(&mut self, choices: usize, kind: &str) -> Result<usize, Violation> {
        let index = usize::try_from(self.long()?).ok().filter(|index| *index < choices);
        index.ok_or_else(|| Violation::new(format_args!("the value is none of the {kind}'s {choices} choices")))
    }
}
