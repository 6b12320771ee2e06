//! Parsing the schema in a container's header.
//!
//! Only the parts that determine the binary encoding are validated. Some writers produce invalid
//! names and defaults, and neither affects how a record is decoded.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::error::{Result, ensure, err, quoted};

/// The index of a type in its [`Schema`]. Types refer to each other by index, so that named types
/// can be recursive.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeId(usize);

/// An Avro type. Nested types refer to their children by [`NodeId`].
#[derive(Debug)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum,
    Array(NodeId),
    Map(NodeId),
    Union(Vec<NodeId>),
    Record {
        fields: Vec<Field>,
        /// The types of the fields that take at least one byte. Skipping a record visits only
        /// these, so empty fields cost no time.
        stored: Vec<NodeId>,
    },
}

/// A type in a schema, with its attributes.
#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) attributes: Attributes,
    /// Whether every value of this type is encoded as zero bytes, as `null` is.
    pub(crate) is_empty: bool,
}

/// A field of an Avro record.
#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) node: NodeId,
    pub(crate) attributes: Attributes,
}

/// The scalar JSON attributes of a type or field, such as `logicalType` and `field-id`.
#[derive(Debug, Default)]
pub(crate) struct Attributes(Vec<(String, Json)>);

impl Attributes {
    fn of(node: &Json) -> Self {
        let pairs = node.as_object().into_iter().flatten();
        let flat =
            pairs.filter(|(key, value)| *key != "doc" && !value.is_array() && !value.is_object());
        Self(flat.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Json> {
        self.0.iter().find(|(name, value)| name == key && !value.is_null()).map(|(_, value)| value)
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// An integer attribute. Some writers store it as a string, which is accepted too.
    pub(crate) fn integer(&self, key: &str) -> Option<i64> {
        let value = self.get(key)?;
        value.as_i64().or_else(|| value.as_str()?.trim().parse().ok())
    }
}

/// A parsed Avro schema, as a flat list of its types.
#[derive(Debug)]
pub(crate) struct Schema {
    nodes: Vec<Node>,
    pub(crate) root: NodeId,
    /// How deep the schema's JSON, and values of its recursive types, may nest.
    pub(crate) max_nesting: usize,
}

impl Schema {
    pub(crate) fn parse(text: &[u8], max_nesting: usize) -> Result<Self> {
        let within = nesting(text) <= max_nesting;
        ensure!(within, Limit, "nested too deeply: the limit is {max_nesting} levels");
        let mut deserializer = serde_json::Deserializer::from_slice(text);
        // The depth was checked above against the caller's limit, which may exceed serde_json's.
        deserializer.disable_recursion_limit();
        let json = Json::deserialize(&mut deserializer)
            .and_then(|json| deserializer.end().map(|()| json))
            .map_err(|error| err!(Corrupt, "not valid JSON: {error}"))?;
        let mut parser = Parser::default();
        let root = parser.node(&json, "")?;
        Ok(Self { nodes: parser.nodes, root, max_nesting })
    }
}

impl std::ops::Index<NodeId> for Schema {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

/// The greatest nesting depth of the brackets in a JSON text, computed without recursion.
fn nesting(text: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Builds the nodes of a [`Schema`] from its JSON.
#[derive(Default)]
struct Parser<'j> {
    nodes: Vec<Node>,
    /// Named types by namespace and name.
    named: HashMap<(&'j str, &'j str), NodeId>,
}

/// The longest namespace allowed, which is far above any real one. Each reference to a named type
/// hashes its namespace again, so an unlimited length would make parsing quadratic.
const MAX_NAMESPACE_BYTES: usize = 1024;

impl<'j> Parser<'j> {
    fn node(&mut self, json: &'j Json, namespace: &'j str) -> Result<NodeId> {
        let name = match json {
            Json::Array(branches) => {
                let branches = branches.iter().map(|branch| self.node(branch, namespace));
                let kind = Kind::Union(branches.collect::<Result<_>>()?);
                return Ok(self.add(kind, json));
            }
            Json::String(name) => name,
            _ => match required(json, "type")? {
                Json::String(name) => name,
                inner => return self.node(inner, namespace),
            },
        };
        let kind = match (name.as_str(), json.is_object()) {
            ("null", _) => Kind::Null,
            ("boolean", _) => Kind::Boolean,
            ("int", _) => Kind::Int,
            ("long", _) => Kind::Long,
            ("float", _) => Kind::Float,
            ("double", _) => Kind::Double,
            ("bytes", _) => Kind::Bytes,
            ("string", _) => Kind::String,
            ("array", true) => Kind::Array(self.node(required(json, "items")?, namespace)?),
            ("map", true) => Kind::Map(self.node(required(json, "values")?, namespace)?),
            ("record" | "error" | "enum" | "fixed", true) => {
                return self.define(name, json, namespace);
            }
            _ => return self.look_up(name, namespace),
        };
        Ok(self.add(kind, json))
    }

    fn add(&mut self, kind: Kind, json: &Json) -> NodeId {
        let is_empty = matches!(kind, Kind::Null);
        self.nodes.push(Node { kind, attributes: Attributes::of(json), is_empty });
        NodeId(self.nodes.len() - 1)
    }

    /// Parses a named type. It is registered first, since a record may refer to itself.
    fn define(&mut self, kind: &str, json: &'j Json, enclosing: &'j str) -> Result<NodeId> {
        // `Enum` is a placeholder until the real kind is known.
        let id = self.add(Kind::Enum, json);
        let namespace = json["namespace"].as_str().unwrap_or(enclosing);
        let full_name = split_name(json["name"].as_str().unwrap_or_default(), namespace);
        let within = full_name.0.len() <= MAX_NAMESPACE_BYTES;
        ensure!(within, Limit, "a namespace is over the limit of {MAX_NAMESPACE_BYTES} bytes");
        self.named.insert(full_name, id);
        let (kind, is_empty) = match kind {
            "enum" => return Ok(id),
            "fixed" => {
                let size =
                    self.nodes[id.0].attributes.integer("size").and_then(|n| n.try_into().ok());
                let size = size.ok_or_else(|| err!(Corrupt, "a fixed type has no valid `size`"))?;
                (Kind::Fixed(size), size == 0)
            }
            _ => {
                let fields = self.fields(json, full_name.0)?;
                let nodes = fields.iter().map(|field| field.node);
                let stored: Vec<_> = nodes.filter(|node| !self.nodes[node.0].is_empty).collect();
                let is_empty = stored.is_empty();
                (Kind::Record { fields, stored }, is_empty)
            }
        };
        (self.nodes[id.0].kind, self.nodes[id.0].is_empty) = (kind, is_empty);
        Ok(id)
    }

    fn fields(&mut self, record: &'j Json, namespace: &'j str) -> Result<Vec<Field>> {
        let fields = record["fields"].as_array();
        let fields = fields.ok_or_else(|| err!(Corrupt, "a record has no `fields`"))?;
        let parse = |field: &'j Json| {
            Ok(Field {
                name: field["name"].as_str().unwrap_or_default().into(),
                node: self.node(required(field, "type")?, namespace)?,
                attributes: Attributes::of(field),
            })
        };
        fields.iter().map(parse).collect()
    }

    fn look_up(&self, name: &'j str, namespace: &'j str) -> Result<NodeId> {
        // Like Java, fall back on the null namespace.
        let found = self.named.get(&split_name(name, namespace)).or(self.named.get(&("", name)));
        found.copied().ok_or_else(|| err!(Corrupt, "the type {} is not defined", quoted(name)))
    }
}

/// Splits a name into namespace and simple name. A name without a dot is in `namespace`.
fn split_name<'j>(name: &'j str, namespace: &'j str) -> (&'j str, &'j str) {
    name.rsplit_once('.').unwrap_or((namespace, name))
}

fn required<'j>(json: &'j Json, key: &str) -> Result<&'j Json> {
    json.get(key).ok_or_else(|| err!(Corrupt, "a type or field has no `{key}`"))
}
