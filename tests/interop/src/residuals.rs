//! The crate's filters and residuals, for comparing with Java's. Each table has one partition field.

use iceberg_manifest::expr::{BindOptions, Literal, View};
use iceberg_manifest::*;
use serde::Deserialize;
use serde_json::{Value as Json, json};

#[derive(Deserialize)]
pub struct Request {
    schema: Json,
    spec: Json,
    /// As text.
    filters: Vec<String>,
    /// Values of the partition field, in the spec's JSON form.
    partitions: Vec<Json>,
}

/// Each filter as JSON, and its normalized residual in each partition.
pub fn residuals(request: &Request) -> crate::Result<Json> {
    let schema = Schema::from_json(&request.schema.to_string())?;
    let spec = PartitionSpec::from_json(&request.spec.to_string())?;
    let result_type = spec.fields()[0].transform().result_type(schema.fields()[0].field_type());
    let result_type = result_type.ok_or("the transform does not take the first column")?;
    let (mut filters, mut residuals) = (Vec::new(), Vec::new());
    for text in &request.filters {
        let filter: Expr = text.parse()?;
        let pruner = Pruner::new(&filter, &schema, &spec)?;
        let residual = |value: &Json| {
            let file = DataFile::new("a", FileFormat::Parquet, 1, 1);
            let residual = pruner.residual(&file.with_partition([typed(value, &result_type)?]));
            Ok(residual.normalize(&schema, BindOptions::new())?.to_string())
        };
        residuals.push(request.partitions.iter().map(residual).collect::<crate::Result<Vec<_>>>()?);
        filters.push(filter.to_json(&schema)?);
    }
    Ok(json!({"filters": filters, "residuals": residuals}))
}

/// The normalized text of filters that are given as JSON.
pub fn normalize(schema: &Json, filters: &[String]) -> crate::Result<Json> {
    let schema = Schema::from_json(&schema.to_string())?;
    let text = |json: &String| {
        Ok(Expr::from_json(json, &schema)?.normalize(&schema, BindOptions::new())?.to_string())
    };
    filters.iter().map(text).collect()
}

/// Reads a value by way of a filter, which is the crate's only reader of that form.
fn typed(value: &Json, value_type: &Type) -> crate::Result<Option<Value<'static>>> {
    if value.is_null() {
        return Ok(None);
    }
    let schema = Schema::new(0, [Field::optional(1, "p", value_type.clone())])?;
    let json = json!({"type": "eq", "term": "p", "value": value}).to_string();
    let filter = Expr::from_json(&json, &schema)?.normalize(&schema, BindOptions::new())?;
    let View::Predicate(predicate) = filter.view() else { return Err("not a value".into()) };
    let [Literal::Value(value)] = predicate.literals() else { return Err("not a value".into()) };
    Ok(Some(value.clone()))
}
