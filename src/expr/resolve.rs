//! Finding a filter's columns in a schema.

use super::column::{Column, Reference};
use crate::error::{Error, Result, ensure, err, quoted};
use crate::types::{Field, Schema, Transform, Type};

/// A column that was found.
pub(super) struct Resolved<'a> {
    /// The enclosing structs, and then the column itself.
    fields: Vec<&'a Field>,
    /// The rest of a path that leads into a variant, about which metadata says nothing.
    inside_variant: &'a [String],
}

impl<'a> Resolved<'a> {
    /// `None` for a path into a variant.
    pub(super) fn field(&self) -> Option<&'a Field> {
        self.fields.last().copied().filter(|_| self.inside_variant.is_empty())
    }

    pub(super) fn is_in_optional_struct(&self) -> bool {
        self.fields.iter().rev().skip(1).any(|field| !field.is_required())
    }

    /// The names as the schema spells them.
    pub(super) fn path(&self) -> Vec<String> {
        let names = self.fields.iter().map(|field| field.name().to_owned());
        names.chain(self.inside_variant.iter().cloned()).collect()
    }
}

pub(super) fn resolve<'a>(
    schema: &'a Schema,
    reference: &'a Reference,
    ignore_case: bool,
) -> Result<Resolved<'a>> {
    match *reference {
        Reference::Path(ref path) => by_path(schema, path, ignore_case).or_else(|error| {
            // Without quotes, any of the dots may be part of a name.
            let is_unquoted = !path.iter().any(|name| name.contains('.'));
            let fields = by_full_name(schema.fields(), &path.join(".")).filter(|_| is_unquoted);
            fields.map(|fields| Resolved { fields, inside_variant: &[] }).ok_or(error)
        }),
        Reference::FieldId(id) => match path_to(schema.fields(), id) {
            Some(fields) => Ok(Resolved { fields, inside_variant: &[] }),
            None if schema.field(id).is_some() => {
                Err(err!(InvalidInput, "filter: cannot look inside a list or map for field {id}"))
            }
            None => Err(err!(InvalidInput, "filter: no column has the field id {id}")),
        },
    }
}

fn path_to(fields: &[Field], id: i32) -> Option<Vec<&Field>> {
    fields.iter().find_map(|field| match field.field_type() {
        _ if field.id() == id => Some(vec![field]),
        Type::Struct(inner) => Some([vec![field], path_to(inner, id)?].concat()),
        _ => None,
    })
}

/// The fields whose names give exactly `name` when they are joined with dots.
fn by_full_name<'a>(fields: &'a [Field], name: &str) -> Option<Vec<&'a Field>> {
    fields.iter().find_map(|field| match (name.strip_prefix(field.name())?, field.field_type()) {
        ("", _) => Some(vec![field]),
        (rest, Type::Struct(inner)) => {
            Some([vec![field], by_full_name(inner, rest.strip_prefix('.')?)?].concat())
        }
        _ => None,
    })
}

fn by_path<'a>(schema: &'a Schema, path: &'a [String], ignore_case: bool) -> Result<Resolved<'a>> {
    let (mut siblings, mut names, mut fields) = (schema.fields(), path, Vec::new());
    loop {
        let first = named(siblings, &names[0], ignore_case)?;
        let (field, rest) = match first.filter(|field| !field.field_type().has_values()) {
            Some(field) => (Some(field), &names[1..]),
            // A name with a dot in it may come without quotes, if nothing else is meant.
            None => (named(siblings, &names.join("."), ignore_case)?, &[][..]),
        };
        let field = field.ok_or_else(|| unknown(schema, path))?;
        fields.push(field);
        match field.field_type() {
            Type::Struct(inner) if !rest.is_empty() => (siblings, names) = (inner, rest),
            other if rest.is_empty() || *other == Type::Variant => {
                return Ok(Resolved { fields, inside_variant: rest });
            }
            other @ (Type::List(_) | Type::Map(..)) => {
                let name = quoted(field.name());
                return Err(err!(InvalidInput, "filter: cannot look inside the {other} {name}"));
            }
            _ => return Err(unknown(schema, path)),
        }
    }
}

/// An exact match wins, so that columns which differ only in case can still be told apart.
fn named<'a>(fields: &'a [Field], name: &str, ignore_case: bool) -> Result<Option<&'a Field>> {
    let exact = fields.iter().find(|field| field.name() == name);
    if exact.is_some() || !ignore_case {
        return Ok(exact);
    }
    let folded = name.to_lowercase();
    let mut matches = fields.iter().filter(|field| field.name().to_lowercase() == folded);
    let first = matches.next();
    ensure!(
        matches.next().is_none(),
        InvalidInput,
        "filter: several columns are named {} if case is ignored",
        quoted(name)
    );
    Ok(first)
}

/// The error for a name that is not there, with the three names that are most like it.
fn unknown(schema: &Schema, wanted: &[String]) -> Error {
    fn collect(fields: &[Field], path: &[String], all: &mut Vec<Vec<String>>) {
        for field in fields {
            let path = [path, &[field.name().into()]].concat();
            if let Type::Struct(inner) = field.field_type() {
                collect(inner, &path, all);
            }
            all.push(path);
        }
    }
    let mut all = Vec::new();
    collect(schema.fields(), &[], &mut all);
    let folded =
        |names: &[String]| names.join(".").to_lowercase().chars().take(200).collect::<String>();
    let target = folded(wanted);
    // Compare every tail of a path too, in case the user forgot the struct in front.
    let similarity = |path: &[String]| {
        (0..path.len())
            .map(|from| strsim::jaro_winkler(&target, &folded(&path[from..])))
            .fold(0.0, f64::max)
    };
    let mut ranked = Vec::from_iter(all.into_iter().map(|path| (similarity(&path), path)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let printable = |(_, path)| {
        Reference::Path(path).to_string().escape_debug().to_string().replace("\\\"", "\"")
    };
    let nearest: Vec<String> = ranked.into_iter().take(3).map(printable).collect();
    err!(
        InvalidInput,
        "filter: no column is named {}; the nearest are {}",
        quoted(wanted.join(".")),
        nearest.join(", ")
    )
}

/// The field id of a column, which must be named without a transform.
pub(crate) fn column_id(schema: &Schema, column: &Column) -> Result<i32> {
    find_column(schema, column, false).map(|found| found.field.id())
}

/// A column outside lists and maps.
pub(crate) struct FoundColumn<'a> {
    pub(crate) field: &'a Field,
    /// Its name, after those of the structs around it, with dots between.
    pub(crate) name: String,
    pub(crate) is_in_optional_struct: bool,
}

pub(crate) fn find_column<'a>(
    schema: &'a Schema,
    column: &'a Column,
    ignore_case: bool,
) -> Result<FoundColumn<'a>> {
    let is_plain = *column.transform() == Transform::Identity;
    ensure!(is_plain, InvalidInput, "{column} is not a column, but a transform of one");
    let resolved = resolve(schema, &column.reference, ignore_case)?;
    let field = resolved.field();
    Ok(FoundColumn {
        field: field.ok_or_else(|| err!(InvalidInput, "{column} is a part of a variant"))?,
        name: resolved.path().join("."),
        is_in_optional_struct: resolved.is_in_optional_struct(),
    })
}
