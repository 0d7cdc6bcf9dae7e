//! One protobuf message in the binary encoding.

use std::collections::BTreeMap;

use pontoon_core::expr::Budget;
use prost_reflect::prost::encoding::{WireType, decode_key};
use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use protox::file::{File, FileResolver, GoogleFileResolver};

use super::violation::Violation;
use super::wire::{Wire, deeper, text};

const FILE_NAME: &str = "schema.proto";
const MAP_VALUE_NUMBER: u32 = 2;
const STEPS_PER_FIELD: usize = 20;

/// The schema and Google's well-known types, which are built in. No import reaches the disk.
struct OneFile(String);

impl FileResolver for OneFile {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if name == FILE_NAME { File::from_source(name, &self.0) } else { GoogleFileResolver::new().open_file(name) }
    }
}

pub(super) fn compile(source: &str) -> Result<FileDescriptor, String> {
    let mut compiler = protox::Compiler::with_file_resolver(OneFile(source.to_owned()));
    // The debug form is the one with the line and column.
    compiler.open_file(FILE_NAME).map_err(|error| format!("{error:?}"))?;
    Ok(compiler.descriptor_pool().get_file_by_name(FILE_NAME).expect("the file has just been compiled"))
}

pub(super) struct Checker(MessageDescriptor);

impl Checker {
    /// `name` may leave out the package, or be left out itself if the file has one message.
    pub(super) fn new(file: &FileDescriptor, name: Option<&str>) -> Result<Self, String> {
        if file.messages().len() == 0 && name.is_none() {
            return Err("it defines no message".into());
        }
        let find = |name: &str| file.parent_pool().get_message_by_name(name);
        let message = match name {
            Some(name) => find(name).or_else(|| find(&format!("{}.{name}", file.package_name()))),
            None => file.messages().next().filter(|_| file.messages().len() == 1),
        };
        message.map(Self).ok_or_else(|| {
            let names: Vec<_> = file.messages().map(|message| message.full_name().to_owned()).collect();
            format!("`message` must name one of the schema's messages: [{}]", names.join(", "))
        })
    }

    pub(super) fn check(&self, body: &[u8], budget: &Budget) -> Result<(), Violation> {
        budget.spend(body.len())?;
        Walk { budget }.fields(&mut Wire(body), Some(&self.0), None, 0)
    }
}

struct Walk<'a> {
    budget: &'a Budget,
}

impl Walk<'_> {
    /// Reads to the end of `wire`, or to the end marker of `group`. Fields that `message` does not know
    /// are allowed, since that is how protobuf schemas evolve.
    fn fields(
        &self,
        wire: &mut Wire<'_>,
        message: Option<&MessageDescriptor>,
        group: Option<u32>,
        depth: usize,
    ) -> Result<(), Violation> {
        let mut occurrences = BTreeMap::<u32, usize>::new();
        while group.is_some() || !wire.0.is_empty() {
            self.budget.spend(STEPS_PER_FIELD)?;
            let (number, wire_type) =
                decode_key(&mut wire.0).map_err(|_| Violation::new("a field's tag is malformed"))?;
            if wire_type == WireType::EndGroup && group == Some(number) {
                break;
            }
            let Some(field) = message.and_then(|message| message.get_field(number)) else {
                self.skip(wire, number, wire_type, depth)?;
                continue;
            };
            let index = occurrences.entry(number).or_default();
            self.value(wire, &field, wire_type, depth).map_err(|violation| {
                let is_item = field.is_list() && !is_packed(&field, wire_type);
                if is_item { violation.within(*index) } else { violation }.within(field.name())
            })?;
            *index += 1;
        }
        let Some(message) = message else { return Ok(()) };
        // Readers take a map's entry with no value to hold an empty message.
        if message.is_map_entry()
            && !occurrences.contains_key(&MAP_VALUE_NUMBER)
            && let Some(Kind::Message(empty)) = message.get_field(MAP_VALUE_NUMBER).map(|value| value.kind())
        {
            self.required(&empty, &BTreeMap::new()).map_err(|violation| violation.within("value"))?;
        }
        self.required(message, &occurrences)
    }

    fn required(&self, message: &MessageDescriptor, occurrences: &BTreeMap<u32, usize>) -> Result<(), Violation> {
        let mut declared = message.fields();
        self.budget.spend(declared.len())?;
        match declared.find(|field| field.is_required() && !occurrences.contains_key(&field.number())) {
            Some(field) => Err(Violation::new("a required field is missing").within(field.name())),
            None => Ok(()),
        }
    }

    fn value(
        &self,
        wire: &mut Wire<'_>,
        field: &FieldDescriptor,
        wire_type: WireType,
        depth: usize,
    ) -> Result<(), Violation> {
        let kind = field.kind();
        if is_packed(field, wire_type) {
            let mut items = Wire(delimited(wire)?);
            while !items.0.is_empty() {
                self.skip(&mut items, field.number(), kind.wire_type(), depth)?;
            }
            return Ok(());
        }
        if wire_type != if field.is_group() { WireType::StartGroup } else { kind.wire_type() } {
            return Err(Violation::new(format_args!("it is not encoded as {kind:?}")));
        }
        match &kind {
            Kind::Message(group) if field.is_group() => {
                self.fields(wire, Some(group), Some(field.number()), deeper(depth)?)
            }
            Kind::Message(message) => self.fields(&mut Wire(delimited(wire)?), Some(message), None, deeper(depth)?),
            Kind::String => text(delimited(wire)?).map(drop),
            _ => self.skip(wire, field.number(), wire_type, depth),
        }
    }

    fn skip(&self, wire: &mut Wire<'_>, number: u32, wire_type: WireType, depth: usize) -> Result<(), Violation> {
        match wire_type {
            WireType::Varint => wire.varint().map(drop),
            WireType::ThirtyTwoBit => wire.take(4).map(drop),
            WireType::SixtyFourBit => wire.take(8).map(drop),
            WireType::LengthDelimited => delimited(wire).map(drop),
            WireType::StartGroup => self.fields(wire, None, Some(number), deeper(depth)?),
            WireType::EndGroup => Err(Violation::new("a group ends that did not begin")),
        }
    }
}

/// Readers must take a list of numbers in either form, whatever the schema says.
fn is_packed(field: &FieldDescriptor, wire_type: WireType) -> bool {
    field.is_list() && wire_type == WireType::LengthDelimited && field.kind().wire_type() != wire_type
}

fn delimited<'a>(wire: &mut Wire<'a>) -> Result<&'a [u8], Violation> {
    let length = wire.varint()?;
    wire.take(length)
}
