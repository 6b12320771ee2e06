//! The operations of a REST catalog.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::client::Client;
use super::credentials::{Credentials, TableReply};
use super::http::{Failure, parse};
use super::options::RestOptions;
use super::secrets::encoded;
use super::storage::{Stores, TableStorage};
use crate::catalog::{Catalog, TableDefinition, TableId, backoff};
use crate::commit::{MetadataCommit, TableCommit};
use crate::error::{Error, ErrorKind, Result, ensure, err, quoted};
use crate::table::{CommitRequest, Table, TableMetadata};

/// No catalog has this many, so the listing would never end.
const MAX_PAGES: usize = 100_000;

/// A blocking client for a catalog that follows Iceberg's REST spec. Clones share their connections
/// and tokens. There is an example in the [module](super).
///
/// # Errors
/// A missing table or namespace gives [`NotFound`](ErrorKind::NotFound), and one that exists already
/// [`InvalidInput`](ErrorKind::InvalidInput). If a change may have been made without a reply that says
/// so, the kind is [`CommitStateUnknown`](ErrorKind::CommitStateUnknown).
#[derive(Clone)]
pub struct RestCatalog {
    client: Arc<Client>,
    stores: Arc<Stores>,
}

/// A page of either listing.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Page {
    next_page_token: Option<String>,
    namespaces: Option<Vec<Vec<String>>>,
    identifiers: Option<Vec<IdentifierJson>>,
}

#[derive(Deserialize)]
struct IdentifierJson {
    namespace: Vec<String>,
    name: String,
}

impl RestCatalog {
    /// Asks the catalog for its configuration.
    ///
    /// # Errors
    /// If the address is not valid, or the catalog cannot be reached or refuses the token.
    pub fn connect(options: RestOptions) -> Result<Self> {
        Ok(Self {
            client: Arc::new(Client::connect(&options)?),
            stores: Arc::new(Stores::new(&options)),
        })
    }

    /// The catalog's defaults, your properties and the catalog's overrides, merged in that order.
    /// They may hold secrets.
    pub fn properties(&self) -> &BTreeMap<String, String> {
        &self.client.config
    }

    /// The namespaces directly in `parent`, each with all its levels. An empty parent is the top.
    ///
    /// # Errors
    /// As [above](Self#errors).
    pub fn list_namespaces<'a>(
        &self,
        parent: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Vec<String>>> {
        let parent = Vec::from_iter(parent);
        let query = if parent.is_empty() {
            String::new()
        } else {
            format!("parent={}&", self.client.namespace(&parent)?)
        };
        self.list(&format!("namespaces?{query}"), |page| page.namespaces)
    }

    /// The tables in a namespace.
    ///
    /// # Errors
    /// As [above](Self#errors).
    pub fn list_tables<'a>(
        &self,
        namespace: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<TableId>> {
        let route =
            format!("namespaces/{}/tables?", self.client.namespace(&Vec::from_iter(namespace))?);
        let id =
            |it: IdentifierJson| TableId::new(it.namespace.iter().map(String::as_str), &it.name);
        Ok(self.list(&route, |page| page.identifiers)?.into_iter().map(id).collect())
    }

    fn list<T>(&self, route: &str, items: impl Fn(Page) -> Option<Vec<T>>) -> Result<Vec<T>> {
        let (mut all, mut tokens, mut token) = (Vec::new(), HashSet::new(), String::new());
        loop {
            let body = self.client.get(&format!("{route}pageToken={}", encoded(&token)), None)?;
            let mut page: Page = parse(&body, "a listing")?;
            token = page.next_page_token.take().unwrap_or_default();
            all.extend(items(page).into_iter().flatten());
            if token.is_empty() {
                return Ok(all);
            }
            ensure!(
                tokens.insert(token.clone()),
                Corrupt,
                "the catalog's listing goes round in a circle"
            );
            ensure!(
                tokens.len() < MAX_PAGES,
                Limit,
                "the catalog's listing has over {MAX_PAGES} pages"
            );
        }
    }

    /// Creates a namespace.
    ///
    /// # Errors
    /// As [above](Self#errors).
    pub fn create_namespace<'a>(&self, namespace: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let levels = Vec::from_iter(namespace);
        self.client.namespace(&levels)?;
        self.change(
            Method::POST,
            "namespaces",
            Some(&json!({"namespace": levels, "properties": {}})),
        )
        .map(drop)
    }

    /// Drops a namespace, which must be empty.
    ///
    /// # Errors
    /// As [above](Self#errors).
    pub fn drop_namespace<'a>(&self, namespace: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let route = format!("namespaces/{}", self.client.namespace(&Vec::from_iter(namespace))?);
        self.change(Method::DELETE, &route, None).map(drop)
    }

    /// Creates an empty table where the catalog chooses. The catalog may give the columns and partition
    /// fields other ids, so take those from the table.
    ///
    /// # Errors
    /// If the definition is [not valid](TableDefinition::to_metadata), and as [above](Self#errors).
    pub fn create_table(&self, id: &TableId, definition: &TableDefinition) -> Result<Table> {
        self.add_table(id, "tables", &definition.to_rest_request(id.name(), None)?)
    }

    /// The same in the folder `location`.
    ///
    /// # Errors
    /// As for [`create_table`](Self::create_table).
    pub fn create_table_at(
        &self,
        id: &TableId,
        definition: &TableDefinition,
        location: &str,
    ) -> Result<Table> {
        self.add_table(id, "tables", &definition.to_rest_request(id.name(), Some(location))?)
    }

    /// Makes the catalog govern the table that has this metadata file. Commit to it in no other way
    /// from then on.
    ///
    /// # Errors
    /// As [above](Self#errors).
    pub fn register_table(&self, id: &TableId, metadata_location: &str) -> Result<Table> {
        self.add_table(
            id,
            "register",
            &json!({"name": id.name(), "metadata-location": metadata_location}),
        )
    }

    /// Removes a table from the catalog, without asking it to delete any file.
    ///
    /// # Errors
    /// As [above](Self#errors).
    pub fn drop_table(&self, id: &TableId) -> Result<()> {
        self.change(
            Method::DELETE,
            &format!("{}?purgeRequested=false", self.client.table_route(id)?),
            None,
        )
        .map(drop)
    }

    fn add_table(&self, id: &TableId, route: &str, body: &Json) -> Result<Table> {
        self.client.table_route(id)?;
        let route = format!("namespaces/{}/{route}", self.client.namespace(id.namespace())?);
        self.table(id, &self.change(Method::POST, &route, Some(body))?)
    }

    fn change(&self, method: Method, route: &str, body: Option<&Json>) -> Result<Vec<u8>> {
        self.client.send(method, route, body, None, self.client.http.policy.retries).map_err(
            |failure| match failure.may_be_applied {
                true => failure
                    .error
                    .with_kind(ErrorKind::CommitStateUnknown)
                    .at("it may or may not have been done"),
                false => failure.error,
            },
        )
    }

    fn table(&self, id: &TableId, body: &[u8]) -> Result<Table> {
        let mut reply: TableReply = parse(body, "a table")?;
        let metadata = metadata_in(&reply).map_err(|error| error.at(quoted(id.to_string())))?;
        let metadata_location = reply.metadata_location.take().unwrap_or_default();
        let mut base = self.client.config.clone();
        base.retain(|key, _| key != "token" && key != "credential");
        let credentials = Credentials::new(&base, reply, &self.client.http.secrets);
        let must_ask = credentials
            .config
            .get("scan-planning-mode")
            .is_some_and(|it| it.eq_ignore_ascii_case("server"));
        ensure!(
            !must_ask,
            Unsupported,
            "{}: the catalog allows only its own scan planning",
            quoted(id.to_string())
        );
        self.client.set_table_token(id, credentials.config.get("token"));
        let storage = TableStorage {
            client: Arc::clone(&self.client),
            stores: Arc::clone(&self.stores),
            id: id.clone(),
            location: metadata.location().into(),
            credentials: Mutex::new(credentials),
        };
        Ok(Table::new(Arc::new(storage), metadata_location, metadata))
    }

    fn post(&self, id: &TableId, request: &CommitRequest) -> Result<()> {
        let (route, mut body) = (self.client.table_route(id)?, request.to_json());
        body["identifier"] = json!({"namespace": id.namespace(), "name": id.name()});
        let policy = &self.client.http.policy;
        let doubt =
            match self.client.send(Method::POST, &route, Some(&body), Some(id), policy.retries) {
                // A gateway may answer 200 with a page of its own.
                Ok(body) => match parse(&body, "the commit") {
                    Ok(TableReply { metadata: Some(_), .. }) => return Ok(()),
                    _ => err!(Corrupt, "the server's reply does not confirm the commit"),
                },
                Err(Failure { error, may_be_applied: true, .. }) => error,
                Err(Failure { error, status: Some(409), .. }) => {
                    return Err(error.with_kind(ErrorKind::LostRace));
                }
                Err(Failure { error, .. }) => return Err(refusal(error)),
            };
        // Finding the commit proves that it stands. Missing it proves nothing: it may be on its way.
        for tries in 0..=policy.retries {
            std::thread::sleep(backoff(policy, tries));
            let body = self.client.send(Method::GET, &route, None, None, 0).map_err(Error::from);
            if body
                .and_then(|body| metadata_in(&parse(&body, "a table")?))
                .is_ok_and(|it| request.shows_in(&it))
            {
                return Ok(());
            }
        }
        Err(doubt.with_kind(ErrorKind::CommitStateUnknown))
    }
}

fn metadata_in(reply: &TableReply) -> Result<TableMetadata> {
    let json = reply
        .metadata
        .as_ref()
        .ok_or_else(|| err!(Corrupt, "the server's reply has no table metadata"))?;
    TableMetadata::from_json(json.get().as_bytes())
}

/// [`Catalog::commit`] says by the kind that nothing has changed.
fn refusal(error: Error) -> Error {
    error.with_kind(ErrorKind::InvalidInput).at("nothing was committed")
}

impl Catalog for RestCatalog {
    fn load_table(&self, id: &TableId) -> Result<Table> {
        self.table(id, &self.client.get(&self.client.table_route(id)?, None)?)
    }

    fn commit(&self, id: &TableId, commit: &TableCommit) -> Result<()> {
        self.post(id, &commit.request)
    }

    fn commit_metadata(&self, id: &TableId, commit: &MetadataCommit) -> Result<()> {
        self.post(id, &commit.request)
    }
}

impl fmt::Debug for RestCatalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RestCatalog").field("url", &self.client.base).finish_non_exhaustive()
    }
}
