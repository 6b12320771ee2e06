//! The name of a table in a catalog.

use std::fmt;

/// A table's namespace and name. It prints with dots between them.
///
/// ```
/// let id = iceberg_manifest::TableId::new(["shop"], "orders");
/// assert_eq!(id.to_string(), "shop.orders");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "TableIdent", alias = "TableIdentifier")]
pub struct TableId {
    namespace: Vec<String>,
    name: String,
}

impl TableId {
    /// The table `name`, in a namespace of any number of levels.
    pub fn new<'a>(namespace: impl IntoIterator<Item = &'a str>, name: &str) -> Self {
        Self { namespace: namespace.into_iter().map(Into::into).collect(), name: name.into() }
    }

    /// The levels of its namespace, from the outermost.
    pub fn namespace(&self) -> &[String] {
        &self.namespace
    }

    /// Its name within the namespace.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for TableId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|level| write!(f, "{level}."))?;
        f.write_str(&self.name)
    }
}
