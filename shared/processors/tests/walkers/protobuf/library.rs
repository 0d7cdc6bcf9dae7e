//! What `prost-reflect` makes of a schema or of bytes.

use prost_reflect::{DynamicMessage, MessageDescriptor, ReflectMessage, Value};
use protox::Compiler;
use protox::file::{File, FileResolver, GoogleFileResolver};

const FILE_NAME: &str = "test.proto";

struct Source(String);

impl FileResolver for Source {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if name == FILE_NAME { File::from_source(name, &self.0) } else { GoogleFileResolver::new().open_file(name) }
    }
}

/// The first message that `source` declares.
pub fn compile(source: &str) -> MessageDescriptor {
    let mut compiler = Compiler::with_file_resolver(Source(source.to_owned()));
    compiler.open_file(FILE_NAME).unwrap_or_else(|error| panic!("{error:?} in {source}"));
    compiler.descriptor_pool().get_file_by_name(FILE_NAME).unwrap().messages().next().unwrap()
}

/// The library leaves `required` to its caller.
pub fn has_required_fields(message: &DynamicMessage) -> bool {
    message.descriptor().fields().all(|field| !field.is_required() || message.has_field(&field))
        && message.fields().all(|(_, value)| is_complete(value))
}

fn is_complete(value: &Value) -> bool {
    match value {
        Value::Message(message) => has_required_fields(message),
        Value::List(items) => items.iter().all(is_complete),
        Value::Map(entries) => entries.values().all(is_complete),
        _ => true,
    }
}
