//! The fields of each format version, as the spec lists them.

use iceberg_manifest::{FormatVersion, Type};
use serde_json::{Value as Json, json};

use super::super::avro::{long, sized};
use super::super::raw::unhex;
use super::super::{V1, V2, V3};
use super::node::{Builder, Member, Node};

/// Keeps the members that `version` has, given the version that brought each.
fn known_to<const N: usize>(
    version: FormatVersion,
    members: [(FormatVersion, Member); N],
) -> Vec<Member> {
    members.into_iter().filter(|(since, _)| *since <= version).map(|(_, member)| member).collect()
}

impl Builder {
    pub fn manifest_entry(&self, version: FormatVersion, partition: &[Type]) -> Node {
        let file = self.not_null(self.data_file(version, partition));
        let members = [
            (V1, self.required(0, "status", self.choice(&["existing", "added", "deleted"]))),
            (V1, self.optional(1, "snapshot_id", self.long())),
            (V2, self.optional(3, "sequence_number", self.long())),
            (V2, self.optional(4, "file_sequence_number", self.long())),
            (V1, (2, "data_file".into(), file)),
        ];
        self.record(known_to(version, members))
    }

    fn data_file(&self, version: FormatVersion, partition: &[Type]) -> Node {
        let content = self.choice(&["data", "position_deletes", "equality_deletes"]);
        let format = Node::new(self.primitive("string"), |name| {
            sized(name.as_str().unwrap().to_uppercase().as_bytes())
        });
        let members = [
            (V2, self.required(134, "content", content)),
            (V1, self.required(100, "file_path", self.text())),
            (V1, self.required(101, "file_format", format)),
            (V1, self.required(102, "partition", self.partition(partition))),
            (V1, self.required(103, "record_count", self.long())),
            (V1, self.required(104, "file_size_in_bytes", self.long())),
            (V1, self.optional(108, "column_sizes", self.metric_map(117, self.long()))),
            (V1, self.optional(109, "value_counts", self.metric_map(119, self.long()))),
            (V1, self.optional(110, "null_value_counts", self.metric_map(121, self.long()))),
            (V1, self.optional(137, "nan_value_counts", self.metric_map(138, self.long()))),
            (V1, self.optional(125, "lower_bounds", self.metric_map(126, self.binary()))),
            (V1, self.optional(128, "upper_bounds", self.metric_map(129, self.binary()))),
            (V1, self.optional(131, "key_metadata", self.binary())),
            (V1, self.optional(132, "split_offsets", self.array(self.long()))),
            (V2, self.optional(135, "equality_ids", self.array(self.int()))),
            (V1, self.optional(140, "sort_order_id", self.int())),
            (V3, self.optional(142, "first_row_id", self.long())),
            (V2, self.optional(143, "referenced_data_file", self.text())),
            (V3, self.optional(144, "content_offset", self.long())),
            (V3, self.optional(145, "content_size_in_bytes", self.long())),
        ];
        let mut members = known_to(version, members);
        if version == V1 {
            let block_size = Node::new(self.primitive("long"), |_| long(67_108_864));
            members.insert(5, (105, "block_size_in_bytes".into(), block_size));
        }
        self.record(members)
    }

    pub fn manifest_file(&self, version: FormatVersion) -> Node {
        let summary = self.record(vec![
            self.required(509, "contains_null", self.boolean()),
            self.optional(518, "contains_nan", self.boolean()),
            self.optional(510, "lower_bound", self.binary()),
            self.optional(511, "upper_bound", self.binary()),
        ]);
        let count = if version == V1 { Self::optional } else { Self::required };
        let members = [
            (V1, self.required(500, "manifest_path", self.text())),
            (V1, self.required(501, "manifest_length", self.long())),
            (V1, self.required(502, "partition_spec_id", self.int())),
            (V2, self.required(517, "content", self.choice(&["data", "deletes"]))),
            (V2, self.required(515, "sequence_number", self.long())),
            (V2, self.required(516, "min_sequence_number", self.long())),
            (V1, self.required(503, "added_snapshot_id", self.long())),
            (V1, count(self, 504, "added_files_count", self.int())),
            (V1, count(self, 505, "existing_files_count", self.int())),
            (V1, count(self, 506, "deleted_files_count", self.int())),
            (V1, count(self, 512, "added_rows_count", self.long())),
            (V1, count(self, 513, "existing_rows_count", self.long())),
            (V1, count(self, 514, "deleted_rows_count", self.long())),
            (V1, self.optional(507, "partitions", self.array(summary))),
            (V1, self.optional(519, "key_metadata", self.binary())),
            (V3, self.optional(520, "first_row_id", self.long())),
        ];
        let mut members = known_to(version, members);
        if version == V1 {
            // The summaries come before the row counts.
            members[7..11].rotate_right(1);
        }
        self.record(members)
    }

    fn partition(&self, types: &[Type]) -> Node {
        let members = types.iter().enumerate().map(|(index, kind)| {
            let node = match kind {
                Type::Unknown => Node::new(self.primitive("null"), |_| Vec::new()),
                _ => self.nullable(self.partition_value(kind)),
            };
            (1000 + index as i32, format!("p{index}"), node.at(index))
        });
        self.exact_record(members.collect())
    }

    fn partition_value(&self, kind: &Type) -> Node {
        let int = |value: &Json| long(i32::from_le_bytes(unhex(value).try_into().unwrap()).into());
        let wide = |value: &Json| long(i64::from_le_bytes(unhex(value).try_into().unwrap()));
        let with_length = |value: &Json| sized(&unhex(value));
        let timestamp = |unit: &str, utc: bool| {
            Node::new(json!({"type": "long", "logicalType": unit, "adjust-to-utc": utc}), wide)
        };
        let name = format!("fixed{}", self.serial());
        match *kind {
            Type::Int => Node::new(self.primitive("int"), int),
            Type::Long => Node::new(self.primitive("long"), wide),
            Type::Date => Node::new(json!({"type": "int", "logicalType": "date"}), int),
            Type::Time => Node::new(json!({"type": "long", "logicalType": "time-micros"}), wide),
            Type::Timestamp => timestamp("timestamp-micros", false),
            Type::Timestamptz => timestamp("timestamp-micros", true),
            Type::TimestampNs => timestamp("timestamp-nanos", false),
            Type::TimestamptzNs => timestamp("timestamp-nanos", true),
            Type::String => Node::new(self.primitive("string"), with_length),
            Type::Binary => self.binary(),
            Type::Fixed(size) => {
                Node::new(json!({"type": "fixed", "name": name, "size": size}), unhex)
            }
            Type::Uuid => Node::new(
                json!({"type": "fixed", "name": name, "size": 16, "logicalType": "uuid"}),
                unhex,
            ),
            Type::Decimal { precision, scale } => {
                let mut schema = json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale});
                if self.dialect.decimals_as_bytes {
                    return Node::new(schema, with_length);
                }
                let size = decimal_width(precision);
                (schema["type"], schema["name"]) = ("fixed".into(), name.into());
                schema["size"] = size.into();
                Node::new(schema, move |value| {
                    let bytes = unhex(value);
                    let sign = if bytes[0] < 0x80 { 0 } else { 0xff };
                    [vec![sign; size - bytes.len()], bytes].concat()
                })
            }
            _ => Node::new(self.primitive(&kind.to_string()), unhex),
        }
    }
}

/// The fewest bytes whose range holds so many digits, by the formula of the Avro spec.
fn decimal_width(precision: u8) -> usize {
    let digits = |bytes: usize| (2_u128.pow(8 * bytes as u32 - 1) - 1).ilog10();
    (1..=16).find(|&bytes| digits(bytes) >= precision.into()).unwrap()
}
