//! Any text as a filter, on a table with a column of each type.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use iceberg_manifest::{Expr, Table, Type, Value};

use crate::tables::{MemoryStorage, TableBuilder, V3, file, plan, try_plan};

const COLUMNS: &str = "b boolean; i! int; l long; f float; d double; n decimal(38,9); day date; \
    t time; ts timestamp; tz timestamptz; ns timestamp_ns; s string; u uuid; x binary";

const SPEC: &str = "identity b, truncate[10] i, bucket[4] l, truncate[7] l, identity d, \
    truncate[50] n, month day, hour ts, day tz, year ns, truncate[2] s, identity u, truncate[1] x";

/// Columns of which the files say nothing.
const NESTED: &str = r#"[
    {"id": 20, "name": "p", "required": true, "type": {"type": "struct", "fields": [
        {"id": 21, "name": "q", "required": true, "type": "int"},
        {"id": 22, "name": "r", "required": false, "type":
            {"type": "list", "element-id": 23, "element": "int", "element-required": true}}]}},
    {"id": 24, "name": "v", "required": false, "type": "variant"},
    {"id": 25, "name": "p.s", "required": false, "type": "string"}]"#;

/// Each column is a number, or these bytes of it.
const ROWS: [i64; 5] = [0, -1, 0x6162_6364, i64::MIN, i64::MAX];

pub const SEEDS: [&str; 12] = [
    "b = true OR NOT (i < -2147483648 AND l >= 9223372036854775807)",
    "i IN (0, -1, 1.5) AND l NOT IN (1e3) OR l <> 0",
    "f BETWEEN -0.0 AND 1e39 OR d IS NOT NAN AND d <= 'Infinity'",
    "n > -0.000000001 AND \"n\" != 1.633837924",
    "day = '1969-12-31' OR t < '13:45:00.000001'",
    "ts >= '1969-12-31 23:59:59.999999' AND tz < '2024-01-31T13:45+01:00'",
    "ns NOT BETWEEN '1677-09-21' AND '2262-04-11 23:47:16.854775807Z'",
    "s LIKE 'dc%' OR s NOT LIKE 'é_%' AND s > 'it''s' AND s IS NULL",
    "u <= 'f79c3e09-677c-4bbd-a479-3f349cb785e7' OR x = X'00ff'",
    "p.q < 1 OR p IS NULL AND p.r IS NOT NULL OR v.w = 1 OR \"p.s\" LIKE 'a%'",
    "DATE '1970-01-01' <= day AND `tz` < CAST('+12024-01-31' AS TIMESTAMP) OR d IN (NaN, 1::real)",
    "bucket(4, l) != 3 AND hours(ts) < 0 OR starts_with(truncate(2, field_id(12)), '%') OR opaque('f')",
];

/// A file for each row, with exact bounds and no null.
static TABLE: LazyLock<(Table, Arc<MemoryStorage>)> = LazyLock::new(|| {
    let mut builder = TableBuilder::new(V3, COLUMNS);
    builder.partition_by(SPEC);
    let columns = builder.json["schemas"][0]["fields"].as_array_mut().unwrap();
    columns.append(&mut serde_json::from_str(NESTED).unwrap());
    let files = ROWS.map(|number| {
        let row =
            Vec::from_iter(builder.schema.fields().iter().map(|c| cell(number, c.field_type())));
        let fields = builder.spec.fields().iter();
        let tuple = fields.map(|f| f.transform().apply(&row[f.source_id() as usize - 1]).unwrap());
        let bounds = || (1..).zip(row.iter().map(Value::to_bytes));
        let zeros = || bounds().map(|(id, _)| (id, 0));
        let file = file(number).with_partition(tuple).with_null_value_counts(zeros());
        file.with_nan_value_counts(zeros()).with_lower_bounds(bounds()).with_upper_bounds(bounds())
    });
    builder.add(files[..2].to_vec()).add(files[2..].to_vec()).commit();
    (builder.table(), builder.storage)
});

fn cell(number: i64, of: &Type) -> Value<'static> {
    let bytes = [number.to_le_bytes(); 2].concat();
    let length = match of {
        Type::String => return String::from_utf8_lossy(&bytes[..4]).into_owned().into(),
        Type::Boolean => 1,
        Type::Int | Type::Float | Type::Date => 4,
        Type::Uuid => 16,
        _ => 8,
    };
    Value::from_bytes(of, &bytes[..length]).unwrap().into_owned()
}

/// A row without nulls matches a filter or its negation, so one of them must keep its file.
/// No file can match both wholly.
/// Returns whether the text was a filter on the table.
pub fn check(text: &str) -> bool {
    let from_json = || Expr::from_json(text, TABLE.0.metadata().current_schema());
    let Ok(filter) = text.parse::<Expr>().or_else(|_| from_json()) else { return false };
    assert_eq!(filter.to_string().parse::<Expr>().unwrap(), filter);
    let (table, storage) = &*TABLE;
    // Or its log of reads would grow until a long run hits the memory cap.
    storage.take_reads();
    let scan = |filter| table.scan().filter(filter).threads(1).explain(true).residuals(true);
    let Ok(mut tasks) = try_plan(scan(!filter.clone())) else { return false };
    let schema = table.metadata().current_schema();
    if let Ok(json) = filter.to_json(schema) {
        _ = Expr::from_json(&json, schema);
    }
    tasks.extend(plan(scan(filter)));
    let whole = tasks.iter().filter(|task| task.residual() == Some(&true.into()));
    let whole = Vec::from_iter(whole.map(|task| task.data_file().file_path()));
    assert_eq!(whole.len(), HashSet::<_>::from_iter(&whole).len(), "{whole:?} match both");
    for path in ROWS.map(|number| number.to_string()) {
        assert!(tasks.iter().any(|task| task.data_file().file_path() == path), "{path} is lost");
    }
    true
}
