//! The columns of a Parquet file, nested as Iceberg nests them.

use parquet::basic::{ConvertedType, LogicalType, Repetition};
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::Type as Node;

use super::leaf::Leaf;
use crate::error::{Result, ensure, err, quoted};

/// Schemas in table metadata may not nest much deeper.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub(super) struct Column {
    /// The parts of a list or map have Iceberg's names, whatever the file calls them.
    pub(super) name: String,
    pub(super) id: Option<i32>,
    pub(super) is_required: bool,
    pub(super) kind: Kind,
    pub(super) children: Vec<Self>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Leaf(Box<Leaf>),
    Struct,
    List,
    Map,
    Variant,
}

impl Column {
    pub(super) fn read_all(footer: &ParquetMetaData) -> Result<Vec<Self>> {
        Reader { footer, next_leaf: 0 }.fields(footer.file_metadata().schema(), 0)
    }

    /// Whether this holds for the column, or for any inside it.
    pub(super) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }
}

struct Reader<'a> {
    footer: &'a ParquetMetaData,
    next_leaf: usize,
}

fn children(node: &Node) -> &[std::sync::Arc<Node>] {
    if node.is_group() { node.get_fields() } else { &[] }
}

fn has_repetition(node: &Node, repetition: Repetition) -> bool {
    let info = node.get_basic_info();
    info.has_repetition() && info.repetition() == repetition
}

impl Reader<'_> {
    fn fields(&mut self, group: &Node, depth: usize) -> Result<Vec<Column>> {
        children(group).iter().map(|node| self.field(node, node.name(), depth)).collect()
    }

    /// A repeated field with no annotation is a list of its own values.
    fn field(&mut self, node: &Node, name: &str, depth: usize) -> Result<Column> {
        if !has_repetition(node, Repetition::REPEATED) {
            return self.value(node, name, depth);
        }
        let mut element = self.value(node, "element", depth + 1)?;
        let (id, children) = (element.id.take(), vec![element]);
        Ok(Column { name: name.into(), id, is_required: true, kind: Kind::List, children })
    }

    /// One value of the field, whether or not it repeats.
    fn value(&mut self, node: &Node, name: &str, depth: usize) -> Result<Column> {
        let contents = self.contents(node, depth + 1);
        let (kind, children) =
            contents.map_err(|error| error.at(format_args!("column {}", quoted(name))))?;
        let info = node.get_basic_info();
        let is_required = !has_repetition(node, Repetition::OPTIONAL);
        Ok(Column {
            name: name.into(),
            id: info.has_id().then(|| info.id()),
            is_required,
            kind,
            children,
        })
    }

    fn contents(&mut self, node: &Node, depth: usize) -> Result<(Kind, Vec<Column>)> {
        ensure!(depth <= MAX_DEPTH, Limit, "columns nest more than {MAX_DEPTH} deep");
        if node.is_primitive() {
            self.next_leaf += 1;
            return Ok((
                Kind::Leaf(Leaf::read(self.footer, self.next_leaf - 1)?.into()),
                Vec::new(),
            ));
        }
        let info = node.get_basic_info();
        let repeated = || match children(node) {
            [only] if has_repetition(only, Repetition::REPEATED) => Ok(only),
            _ => Err(err!(Corrupt, "a list or map must have one repeated field")),
        };
        Ok(match (info.logical_type_ref(), info.converted_type()) {
            (Some(LogicalType::Variant(_)), _) => {
                (Kind::Variant, self.fields(node, depth).map(|_| Vec::new())?)
            }
            (_, ConvertedType::LIST) => {
                // Older writers repeat the element itself. The Parquet format tells them by these rules.
                let repeated = repeated()?;
                let is_old = repeated.name() == "array"
                    || repeated.name() == format!("{}_tuple", node.name());
                let element = match children(repeated) {
                    [only] if !is_old && !has_repetition(only, Repetition::REPEATED) => only,
                    _ => repeated,
                };
                (Kind::List, vec![self.value(element, "element", depth)?])
            }
            (_, ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE) => {
                let [key, value] = children(repeated()?) else {
                    return Err(err!(Unsupported, "a map must have keys and values"));
                };
                let key = Column { is_required: true, ..self.field(key, "key", depth)? };
                (Kind::Map, vec![key, self.field(value, "value", depth)?])
            }
            _ => (Kind::Struct, self.fields(node, depth)?),
        })
    }
}
