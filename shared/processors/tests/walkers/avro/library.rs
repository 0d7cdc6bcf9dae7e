//! What `apache-avro` makes of a value or of bytes.

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;

pub fn encode(schema: &Schema, value: &Value) -> Vec<u8> {
    let writer = GenericDatumWriter::builder(schema).build().unwrap();
    writer.write_value_to_vec(value.clone()).unwrap_or_else(|error| panic!("{error}: {value:?} under {schema:?}"))
}

/// The value, and how many bytes follow it.
pub fn decode(schema: &Schema, mut bytes: &[u8]) -> Result<(Value, usize), apache_avro::Error> {
    let value = GenericDatumReader::builder(schema).build()?.read_value(&mut bytes)?;
    Ok((value, bytes.len()))
}
