//! Avro done the plain way, sharing no code with the crate. It panics on anything unsound.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use libdeflater::{CompressionLvl, Compressor};
use serde_json::Value as Json;

use super::raw::hex;

const SYNC: &[u8; 16] = b"0123456789abcdef";

pub fn long(value: i64) -> Vec<u8> {
    let value = i128::from(value);
    let mut left = if value < 0 { -2 * value - 1 } else { 2 * value };
    let mut bytes = Vec::new();
    while left >= 128 {
        bytes.push((left % 128 + 128) as u8);
        left /= 128;
    }
    bytes.push(left as u8);
    bytes
}

pub fn sized(bytes: &[u8]) -> Vec<u8> {
    [&long(bytes.len() as i64), bytes].concat()
}

fn take<'a>(input: &mut &'a [u8], count: usize) -> &'a [u8] {
    input.split_off(..count).unwrap()
}

fn take_long(input: &mut &[u8]) -> i64 {
    let length = input.iter().position(|&byte| byte < 128).unwrap() + 1;
    let groups = take(input, length).iter().rev();
    let zigzag = groups.fold(0, |sum, &byte| sum * 128 + i128::from(byte % 128));
    (if zigzag % 2 == 0 { zigzag / 2 } else { -(zigzag + 1) / 2 }).try_into().unwrap()
}

fn take_sized<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    let length = take_long(input);
    take(input, length.try_into().unwrap())
}

fn take_text(input: &mut &[u8]) -> String {
    str::from_utf8(take_sized(input)).unwrap().into()
}

fn take_items<T>(input: &mut &[u8], mut item: impl FnMut(&mut &[u8]) -> T) -> Vec<T> {
    let mut items = Vec::new();
    loop {
        let count = take_long(input);
        match count {
            0 => return items,
            ..0 => _ = take_long(input),
            _ => {}
        }
        items.extend((0..count.abs()).map(|_| item(input)));
    }
}

/// A container file, taken apart.
#[derive(Clone, Debug, Default)]
pub struct Container {
    pub header: BTreeMap<String, String>,
    /// Each block's record count and uncompressed bytes.
    pub blocks: Vec<(i64, Vec<u8>)>,
}

impl Container {
    pub fn parse(mut input: &[u8]) -> Self {
        let input = &mut input;
        assert_eq!(take(input, 4), b"Obj\x01");
        let header = take_items(input, |input| (take_text(input), take_text(input)));
        let mut file = Self { header: header.into_iter().collect(), blocks: Vec::new() };
        let sync = take(input, 16);
        while !input.is_empty() {
            file.blocks.push((take_long(input), decompress(file.codec(), take_sized(input))));
            assert_eq!(take(input, 16), sync);
        }
        file
    }

    pub fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.header.insert(key.into(), value.to_string());
        self
    }

    pub fn without(mut self, key: &str) -> Self {
        self.header.remove(key);
        self
    }

    /// Replaces text in the record schema.
    pub fn replacing(self, from: &str, to: &str) -> Self {
        let schema = self.header["avro.schema"].clone();
        assert!(schema.contains(from), "{from} is not in {schema}");
        self.with("avro.schema", schema.replace(from, to))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let stored = |(count, records): &(i64, Vec<u8>)| (*count, compress(self.codec(), records));
        self.with_stored_blocks(self.blocks.iter().map(stored))
    }

    /// A file of this header and blocks that are compressed already.
    pub fn with_stored_blocks(&self, blocks: impl IntoIterator<Item = (i64, Vec<u8>)>) -> Vec<u8> {
        let mut parts = vec![b"Obj\x01".to_vec(), long(self.header.len() as i64)];
        for (key, value) in &self.header {
            parts.extend([sized(key.as_bytes()), sized(value.as_bytes())]);
        }
        parts.extend([long(0), SYNC.into()]);
        for (count, data) in blocks {
            parts.extend([long(count), sized(&data), SYNC.into()]);
        }
        parts.concat()
    }

    pub fn json(&self, key: &str) -> Json {
        self.header[key].parse().unwrap()
    }

    /// The bytes of all records, whatever blocks they are in.
    pub fn record_bytes(&self) -> Vec<u8> {
        self.blocks.iter().flat_map(|(_, records)| records.clone()).collect()
    }

    /// The records by their fields' names, with floats and bytes in hex.
    pub fn records(&self) -> Vec<Json> {
        let (schema, mut types) = (self.json("avro.schema"), Types::default());
        types.define(&schema, "");
        let mut records = Vec::new();
        for (count, bytes) in &self.blocks {
            let input = &mut &bytes[..];
            records.extend((0..*count).map(|_| types.decode(&schema, "", input)));
            assert!(input.is_empty(), "a block has bytes to spare");
        }
        records
    }

    fn codec(&self) -> &str {
        self.header.get("avro.codec").map_or("null", String::as_str)
    }
}

fn compress(codec: &str, records: &[u8]) -> Vec<u8> {
    match codec {
        "deflate" => {
            let mut compressor = Compressor::new(CompressionLvl::fastest());
            let mut out = vec![0; compressor.deflate_compress_bound(records.len())];
            let filled = compressor.deflate_compress(records, &mut out).unwrap();
            out[..filled].into()
        }
        "zstandard" => {
            ruzstd::encoding::compress_to_vec(records, ruzstd::encoding::CompressionLevel::Fastest)
        }
        "snappy" => {
            let data = snap::raw::Encoder::new().compress_vec(records).unwrap();
            [&data[..], &crc32fast::hash(records).to_be_bytes()].concat()
        }
        _ => records.into(),
    }
}

fn decompress(codec: &str, data: &[u8]) -> Vec<u8> {
    let all = |decoder: &mut dyn Read| {
        let mut records = Vec::new();
        decoder.read_to_end(&mut records).unwrap();
        records
    };
    match codec {
        "deflate" => all(&mut flate2::read::DeflateDecoder::new(data)),
        "zstandard" => all(&mut ruzstd::decoding::StreamingDecoder::new(data).unwrap()),
        "snappy" => {
            let (data, checksum) = data.split_last_chunk().unwrap();
            let records = snap::raw::Decoder::new().decompress_vec(data).unwrap();
            assert_eq!(crc32fast::hash(&records).to_be_bytes(), *checksum);
            records
        }
        _ => data.into(),
    }
}

/// The named types of a schema, by namespace and name.
#[derive(Default)]
struct Types<'s>(HashMap<(&'s str, &'s str), &'s Json>);

fn namespace_of<'s>(node: &'s Json, enclosing: &'s str) -> &'s str {
    node["namespace"].as_str().unwrap_or(enclosing)
}

impl<'s> Types<'s> {
    fn define(&mut self, node: &'s Json, enclosing: &'s str) {
        let namespace = namespace_of(node, enclosing);
        if let Some(name) = node["name"].as_str() {
            assert!(self.0.insert((namespace, name), node).is_none(), "{name} is defined twice");
        }
        let fields = node["fields"].as_array().into_iter().flatten().map(|field| &field["type"]);
        let items = ["items", "values"].into_iter().filter_map(|key| node.get(key));
        for child in node.as_array().into_iter().flatten().chain(fields).chain(items) {
            self.define(child, namespace);
        }
    }

    fn decode(&self, node: &Json, enclosing: &str, input: &mut &[u8]) -> Json {
        let namespace = namespace_of(node, enclosing);
        let part = |node: &Json, input: &mut &[u8]| self.decode(node, namespace, input);
        if let Some(branches) = node.as_array() {
            return part(&branches[take_long(input) as usize], input);
        }
        match node.as_str().or(node["type"].as_str()).unwrap() {
            "null" => Json::Null,
            "boolean" => [false, true][usize::from(take(input, 1)[0])].into(),
            "int" | "enum" => i32::try_from(take_long(input)).unwrap().into(),
            "long" => take_long(input).into(),
            "float" => hex(take(input, 4)),
            "double" => hex(take(input, 8)),
            "fixed" => hex(take(input, node["size"].as_u64().unwrap() as usize)),
            "bytes" => hex(take_sized(input)),
            "string" => take_text(input).into(),
            "array" => take_items(input, |input| part(&node["items"], input)).into(),
            "map" => Json::from_iter(take_items(input, |input| {
                (take_text(input), part(&node["values"], input))
            })),
            "record" => {
                Json::from_iter(
                    node["fields"].as_array().unwrap().iter().map(|field| {
                        (field["name"].as_str().unwrap(), part(&field["type"], input))
                    }),
                )
            }
            name => {
                let (namespace, name) = name.rsplit_once('.').unwrap_or((namespace, name));
                self.decode(self.0[&(namespace, name)], namespace, input)
            }
        }
    }
}
