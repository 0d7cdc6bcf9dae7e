//! Generates values of an Avro schema.

use apache_avro::schema::{DecimalSchema, InnerDecimalSchema, Name, ResolvedSchema, SchemaKind, UuidSchema};
use apache_avro::types::Value;
use apache_avro::{Decimal, Schema, Uuid};
use bigdecimal::BigDecimal;
use proptest::prelude::*;

use super::library::encode;
use crate::dice::Dice;

/// Below this, collections are empty and unions take their first branch, which ends any recursion.
const MAX_DEPTH: usize = 6;

pub struct Datum {
    pub value: Value,
    /// The library writes a collection as one block, and a map in no fixed order. This has its bytes for
    /// each scalar, but blocks of every form and the same order on every run.
    pub in_blocks: Vec<u8>,
}

pub fn datum(dice: &mut Dice, schema: &Schema) -> Datum {
    let named = ResolvedSchema::new(schema).unwrap().get_names().values().copied().collect();
    let mut writer = Writer { dice, named, open: Vec::new(), out: Vec::new() };
    Datum { value: writer.value(schema, 0), in_blocks: writer.out }
}

struct Writer<'a> {
    dice: &'a mut Dice,
    named: Vec<&'a Schema>,
    /// The records that hold the value being written.
    open: Vec<&'a Name>,
    out: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn value(&mut self, schema: &'a Schema, depth: usize) -> Value {
        self.dice.reach(format!("{:?}", SchemaKind::from(schema)));
        match schema {
            Schema::Ref { name } => self.reference(name, depth),
            Schema::Union(union) => {
                let index = if depth < MAX_DEPTH { self.dice.draw(0..union.variants().len()) } else { 0 };
                self.long(index as i64);
                Value::Union(index as u32, Box::new(self.value(&union.variants()[index], depth + 1)))
            }
            Schema::Record(record) => {
                self.open.push(&record.name);
                let fields =
                    record.fields.iter().map(|field| (field.name.clone(), self.value(&field.schema, depth + 1)));
                let value = Value::Record(fields.collect());
                self.open.pop();
                value
            }
            Schema::Array(array) => {
                Value::Array(self.blocks("array", depth, |this| this.value(&array.items, depth + 1)))
            }
            Schema::Map(map) => {
                let entries = self.blocks("map", depth, |this| {
                    let key = this.dice.text();
                    this.out.extend(encode(&Schema::String, &key.as_str().into()));
                    (key, this.value(&map.types, depth + 1))
                });
                Value::Map(entries.into_iter().collect())
            }
            _ => {
                let value = scalar(self.dice, schema);
                self.out.extend(encode(schema, &value));
                value
            }
        }
    }

    fn reference(&mut self, name: &Name, depth: usize) -> Value {
        let target = *self.named.iter().find(|schema| schema.name() == Some(name)).unwrap();
        self.dice.reach(format!("reference to {:?}", SchemaKind::from(target)));
        if self.open.contains(&name) {
            self.dice.reach("recursion");
        }
        if name.namespace().is_some() {
            let is_near = self.open.last().is_some_and(|record| record.namespace() == name.namespace());
            self.dice.reach(if is_near { "reference within a namespace" } else { "reference across namespaces" });
        }
        self.value(target, depth)
    }

    fn blocks<T>(&mut self, kind: &str, depth: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let counts = if depth < MAX_DEPTH { self.dice.several(0..3, |dice| dice.draw(1..3_i64)) } else { Vec::new() };
        self.dice.reach(format!("{kind} of {} blocks", counts.len()));
        let mut items = Vec::new();
        for count in counts {
            let start = self.out.len();
            items.extend((0..count).map(|_| item(self)));
            let block = self.out.split_off(start);
            if self.dice.one_in(3) {
                self.dice.reach(format!("{kind} with a negative count"));
                self.long(-count);
                self.long(block.len() as i64);
            } else {
                self.long(count);
            }
            self.out.extend(block);
        }
        self.long(0);
        items
    }

    fn long(&mut self, long: i64) {
        self.out.extend(encode(&Schema::Long, &long.into()));
    }
}

fn scalar(dice: &mut Dice, schema: &Schema) -> Value {
    match schema {
        Schema::Null => Value::Null,
        Schema::Boolean => Value::Boolean(dice.one_in(2)),
        Schema::Int => Value::Int(dice.int()),
        Schema::Long => Value::Long(dice.long()),
        Schema::Float => Value::Float(dice.draw(any::<f32>())),
        Schema::Double => Value::Double(dice.draw(any::<f64>())),
        Schema::Bytes => Value::Bytes(dice.bytes()),
        Schema::String => Value::String(dice.text()),
        Schema::Fixed(fixed) => Value::Fixed(fixed.size, dice.draw(prop::collection::vec(any::<u8>(), fixed.size))),
        Schema::Enum(choices) => {
            let index = dice.draw(0..choices.symbols.len());
            Value::Enum(index as u32, choices.symbols[index].clone())
        }
        Schema::Decimal(DecimalSchema { inner, .. }) => {
            dice.reach(if matches!(inner, InnerDecimalSchema::Bytes) {
                "decimal in bytes"
            } else {
                "decimal in fixed"
            });
            Value::Decimal(Decimal::new(i64::from(dice.int()).to_be_bytes()).unwrap())
        }
        Schema::BigDecimal => Value::BigDecimal(BigDecimal::new(dice.long().into(), dice.draw(-99..99_i64))),
        Schema::Uuid(inner) => {
            dice.reach(match inner {
                UuidSchema::String => "uuid in string",
                UuidSchema::Bytes => "uuid in bytes",
                UuidSchema::Fixed(_) => "uuid in fixed",
            });
            Value::Uuid(Uuid::from_bytes(dice.draw(any::<[u8; 16]>())))
        }
        Schema::Duration(_) => Value::Duration(dice.draw(any::<[u8; 12]>()).into()),
        Schema::Date => Value::Date(dice.int()),
        Schema::TimeMillis => Value::TimeMillis(dice.int()),
        Schema::TimeMicros => Value::TimeMicros(dice.long()),
        Schema::TimestampMillis => Value::TimestampMillis(dice.long()),
        Schema::TimestampMicros => Value::TimestampMicros(dice.long()),
        Schema::TimestampNanos => Value::TimestampNanos(dice.long()),
        Schema::LocalTimestampMillis => Value::LocalTimestampMillis(dice.long()),
        Schema::LocalTimestampMicros => Value::LocalTimestampMicros(dice.long()),
        Schema::LocalTimestampNanos => Value::LocalTimestampNanos(dice.long()),
        Schema::Ref { .. } | Schema::Union(_) | Schema::Record(_) | Schema::Array(_) | Schema::Map(_) => {
            unreachable!("{schema:?} is not a scalar")
        }
    }
}
