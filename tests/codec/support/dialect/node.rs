//! Avro types as a dialect spells and encodes them.

use std::cell::{Cell, RefCell};

use fastrand::Rng;
use serde_json::{Value as Json, json};

use super::super::avro::{long, sized};
use super::super::raw::unhex;
use super::{Dialect, Naming};

type Encode = Box<dyn Fn(&Json) -> Vec<u8>>;

/// A type's schema, and how a raw value is written in it.
pub struct Node {
    pub schema: Json,
    encode: Encode,
}

impl Node {
    pub fn new(schema: Json, encode: impl Fn(&Json) -> Vec<u8> + 'static) -> Self {
        Self { schema, encode: Box::new(encode) }
    }

    pub fn encode(&self, value: &Json) -> Vec<u8> {
        (self.encode)(value)
    }

    /// Encodes one part of the value that it is given.
    pub fn at(self, index: impl serde_json::value::Index + 'static) -> Self {
        Self::new(self.schema, move |value| (self.encode)(&value[&index]))
    }
}

/// A field's id, name and type. The type is given the whole record's value.
pub type Member = (i32, String, Node);

pub struct Builder {
    pub dialect: Dialect,
    rng: RefCell<Rng>,
    names: Cell<i32>,
}

impl Builder {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, rng: Rng::with_seed(dialect.seed).into(), names: 0.into() }
    }

    /// A number that no other name has.
    pub fn serial(&self) -> i32 {
        self.names.replace(self.names.get() + 1)
    }

    pub fn primitive(&self, name: &str) -> Json {
        if self.dialect.wrapped_primitives { json!({"type": name}) } else { name.into() }
    }

    pub fn int_schema(&self) -> Json {
        self.primitive(if self.dialect.longs_for_ints { "long" } else { "int" })
    }

    pub fn int(&self) -> Node {
        Node { schema: self.int_schema(), ..self.long() }
    }

    pub fn long(&self) -> Node {
        Node::new(self.primitive("long"), |value| long(value.as_i64().unwrap()))
    }

    pub fn boolean(&self) -> Node {
        Node::new(self.primitive("boolean"), |value| vec![value.as_bool().unwrap().into()])
    }

    pub fn text(&self) -> Node {
        Node::new(self.primitive("string"), |value| sized(value.as_str().unwrap().as_bytes()))
    }

    pub fn binary(&self) -> Node {
        Node::new(self.primitive("bytes"), |value| sized(&unhex(value)))
    }

    /// A name, stored as its place among `names`.
    pub fn choice(&self, names: &'static [&str]) -> Node {
        Node::new(self.int_schema(), |value| {
            long(names.iter().position(|name| value == name).unwrap() as i64)
        })
    }

    pub fn nullable(&self, node: Node) -> Node {
        let null_at = i64::from(self.dialect.null_second);
        let mut branches = vec![node.schema];
        branches.insert(null_at as usize, self.primitive("null"));
        Node::new(branches.into(), move |value| match value {
            Json::Null => long(null_at),
            _ => [long(1 - null_at), (node.encode)(value)].concat(),
        })
    }

    /// A type that the spec does not let be null.
    pub fn not_null(&self, node: Node) -> Node {
        if self.dialect.all_nullable { self.nullable(node) } else { node }
    }

    pub fn required(&self, id: i32, name: &str, node: Node) -> Member {
        (id, name.into(), self.not_null(node).at(name.to_owned()))
    }

    pub fn optional(&self, id: i32, name: &str, node: Node) -> Member {
        (id, name.into(), self.nullable(node).at(name.to_owned()))
    }

    pub fn array(&self, item: Node) -> Node {
        let (item, dialect) = (self.not_null(item), self.dialect);
        Node::new(json!({"type": "array", "items": item.schema}), move |value| {
            blocks(dialect, value.as_array().unwrap().iter().map(|value| item.encode(value)))
        })
    }

    pub fn metric_map(&self, key_id: i32, value: Node) -> Node {
        let dialect = self.dialect;
        if dialect.avro_maps {
            let value = self.not_null(value);
            return Node::new(json!({"type": "map", "values": value.schema}), move |map| {
                let pairs = map.as_object().unwrap().iter();
                blocks(dialect, pairs.map(|(k, v)| [sized(k.as_bytes()), value.encode(v)].concat()))
            });
        }
        let pairs = self.array(self.record(vec![
            self.required(key_id, "key", self.int()),
            self.required(key_id + 1, "value", value),
        ]));
        Node::new(pairs.schema.clone(), move |map| {
            let pair = |(k, v): (&String, _)| json!({"key": k.parse::<i32>().unwrap(), "value": v});
            pairs.encode(&map.as_object().unwrap().iter().map(pair).collect())
        })
    }

    pub fn record(&self, mut members: Vec<Member>) -> Node {
        let rng = &mut self.rng.borrow_mut();
        if self.dialect.shuffled {
            rng.shuffle(&mut members);
        }
        while self.dialect.unknown_fields && rng.u8(..3) > 0 {
            members.insert(rng.usize(..=members.len()), self.unknown(rng));
        }
        self.exact_record(members)
    }

    /// A record of these fields in this order, whatever the dialect.
    pub fn exact_record(&self, members: Vec<Member>) -> Node {
        let fields =
            members.iter().map(|(id, name, Node { schema, .. })| match self.dialect.naming {
                Naming::NamesAndIds => json!({"name": name, "type": schema, "field-id": id}),
                Naming::QuotedIds => {
                    json!({"name": name, "type": schema, "field-id": id.to_string()})
                }
                Naming::NoIds => json!({"name": name, "type": schema}),
                Naming::OpaqueNames => {
                    json!({"name": format!("f{id}"), "type": schema, "field-id": id})
                }
            });
        let name = format!("record{}", self.serial());
        let schema = json!({"type": "record", "name": name, "fields": Json::from_iter(fields)});
        Node::new(schema, move |value| {
            members.iter().map(|(_, _, node)| node.encode(value)).collect::<Vec<_>>().concat()
        })
    }

    /// A field that no version of the spec has, with a constant value.
    fn unknown(&self, rng: &mut Rng) -> Member {
        let serial = self.serial();
        let (name, other) = (format!("unknown{serial}"), format!("other{serial}"));
        let items = |item: &[u8]| blocks(self.dialect, vec![item.to_vec(); 3].into_iter());
        let (schema, bytes) = match rng.u8(..16) {
            0 => (self.primitive("null"), vec![]),
            1 => (self.primitive("boolean"), vec![1]),
            2 => (self.primitive("int"), long(-70_000)),
            3 => (self.primitive("long"), long(i64::MIN)),
            4 => (self.primitive("float"), vec![0xff; 4]),
            5 => (self.primitive("double"), vec![0xff; 8]),
            6 => (self.primitive("bytes"), sized(&[0xff; 70])),
            7 => (self.primitive("string"), sized(b"text")),
            8 => (json!({"type": "enum", "name": name, "symbols": ["A", "B"]}), long(1)),
            9 => (json!({"type": "fixed", "name": name, "size": 5}), vec![0x80; 5]),
            10 => (json!({"type": "array", "items": "double"}), items(&[0x80; 8])),
            11 => (json!({"type": "array", "items": "null"}), items(&[])),
            12 => (json!({"type": "map", "values": "null"}), items(&sized(b"key"))),
            13 => (json!(["int", "null", "string"]), [long(2), sized(b"third")].concat()),
            14 => {
                let next = json!({"name": "next", "type": ["null", name]});
                let fields = json!([{"name": "item", "type": "int"}, next]);
                (json!({"type": "record", "name": name, "fields": fields}), vec![9, 2, 9, 2, 9, 0])
            }
            _ => {
                // Two types of one short name, told apart by their namespaces.
                let fields = json!([
                    {"name": "a", "type": {"type": "fixed", "name": "T", "size": 1}},
                    {"name": "b", "type": {"type": "fixed", "name": "T", "namespace": other, "size": 3}},
                    {"name": "c", "type": "T"},
                    {"name": "d", "type": format!("{other}.T")},
                ]);
                let record =
                    json!({"type": "record", "name": "R", "namespace": name, "fields": fields});
                (record, vec![0x80; 8])
            }
        };
        (9000 + serial, name, Node::new(schema, move |_| bytes.clone()))
    }
}

/// Frames the encoded items of an array or map.
fn blocks(dialect: Dialect, items: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let (items, mut out) = (Vec::from_iter(items), Vec::new());
    for block in items.chunks(if dialect.split_arrays { 2 } else { usize::MAX }) {
        let (count, bytes) = (block.len() as i64, block.concat());
        out.extend(match dialect.sized_arrays {
            true => [long(-count), sized(&bytes)],
            false => [long(count), bytes],
        });
    }
    out.push(long(0));
    out.concat()
}
