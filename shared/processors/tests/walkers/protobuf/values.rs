//! Generates messages of a protobuf type.

use proptest::prelude::any;
use prost_reflect::prost::Message;
use prost_reflect::prost::encoding::{self, WireType, encode_key};
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

use super::schemas::UNKNOWN_NUMBERS;
use crate::dice::Dice;

/// Below this only required fields are set, which ends any recursion.
const MAX_DEPTH: usize = 3;

pub fn message(dice: &mut Dice, descriptor: &MessageDescriptor, depth: usize) -> DynamicMessage {
    dice.reach(format!("{:?}", descriptor.parent_file().syntax()));
    let mut message = DynamicMessage::new(descriptor.clone());
    for field in descriptor.fields() {
        if field.is_required() || (depth < MAX_DEPTH && !dice.one_in(3)) {
            dice.reach(role(&field));
            message.set_field(&field, value(dice, &field, depth));
        }
    }
    if dice.one_in(4) {
        message.merge(&unknown_field(dice)[..]).unwrap();
    }
    message
}

fn role(field: &FieldDescriptor) -> String {
    let role = match field.containing_oneof() {
        Some(oneof) if !oneof.is_synthetic() => "oneof",
        _ if field.is_map() => "map",
        _ if field.is_packed() => "packed",
        _ if field.is_list() => "unpacked",
        _ if field.is_required() => "required",
        _ if field.supports_presence() => "optional",
        _ => "implicit",
    };
    if field.is_group() { format!("{role} group") } else { role.to_owned() }
}

fn value(dice: &mut Dice, field: &FieldDescriptor, depth: usize) -> Value {
    match field.kind() {
        // One entry, since the library writes more in an order that differs from run to run.
        Kind::Message(entry) if field.is_map() => {
            let key = single(dice, &entry.map_entry_key_field().kind(), depth).into_map_key().unwrap();
            Value::Map([(key, single(dice, &entry.map_entry_value_field().kind(), depth))].into())
        }
        kind if field.is_list() => {
            if field.is_packed() {
                dice.reach(format!("packed {:?}", kind.wire_type()));
            }
            Value::List(dice.several(1..4, |dice| single(dice, &kind, depth)))
        }
        kind => single(dice, &kind, depth),
    }
}

fn single(dice: &mut Dice, kind: &Kind, depth: usize) -> Value {
    dice.reach(match kind {
        Kind::Message(nested) if nested.parent_message().is_some() => "nested message".to_owned(),
        Kind::Message(other) => other.name().to_owned(),
        _ => format!("{kind:?}"),
    });
    match kind {
        Kind::Bool => Value::Bool(dice.one_in(2)),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(dice.int()),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(dice.long()),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(dice.int().cast_unsigned()),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(dice.long().cast_unsigned()),
        Kind::Float => Value::F32(dice.draw(any::<f32>())),
        Kind::Double => Value::F64(dice.draw(any::<f64>())),
        Kind::String => Value::String(dice.text()),
        Kind::Bytes => Value::Bytes(dice.bytes().into()),
        Kind::Enum(choices) => {
            let number =
                if dice.one_in(3) { dice.int() } else { dice.pick(&choices.values().collect::<Vec<_>>()).number() };
            dice.reach(if choices.get_value(number).is_some() { "known enum number" } else { "unknown enum number" });
            Value::EnumNumber(number)
        }
        Kind::Message(nested) => Value::Message(message(dice, nested, depth + 1)),
    }
}

/// A field from a later version of the schema.
fn unknown_field(dice: &mut Dice) -> Vec<u8> {
    use WireType::{EndGroup, LengthDelimited, SixtyFourBit, StartGroup, ThirtyTwoBit, Varint};

    let (number, mut out) = (dice.draw(UNKNOWN_NUMBERS), Vec::new());
    let wire_type = dice.pick(&[Varint, ThirtyTwoBit, SixtyFourBit, LengthDelimited, StartGroup]);
    dice.reach(format!("unknown {wire_type:?}"));
    match wire_type {
        Varint => encoding::int64::encode(number, &dice.long(), &mut out),
        ThirtyTwoBit => encoding::sfixed32::encode(number, &dice.int(), &mut out),
        SixtyFourBit => encoding::sfixed64::encode(number, &dice.long(), &mut out),
        LengthDelimited => encoding::bytes::encode(number, &dice.bytes(), &mut out),
        StartGroup | EndGroup => {
            encode_key(number, StartGroup, &mut out);
            out.extend(dice.several(0..3, unknown_field).concat());
            encode_key(number, EndGroup, &mut out);
        }
    }
    out
}
