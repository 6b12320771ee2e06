"""Opening and creating tables."""

from collections.abc import Iterable, Mapping, Sequence

from ._scan import names
from ._source import InCatalog, InFolder, Location, Rest, Source, locations, resolved
from ._table import Table

Name = str | Sequence[str]
"""Text with dots between its parts, or the parts themselves."""


def _parts(name: Name) -> list[str]:
    return name.split(".") if isinstance(name, str) else list(name)


def open(location: Location, *, storage_options: Mapping[str, str] | None = None) -> Table:
    """Opens a table by its folder or one of its metadata files, on disk or in an object store.

    `storage_options` are Iceberg's properties, such as `s3.endpoint`, or those of the
    `object_store` crate, such as `aws_region`. Variables such as `AWS_REGION` work too.
    """
    return Table(InFolder(resolved(location), dict(storage_options or {})))


def create(
    location: Location,
    files: Location | Iterable[Location],
    *,
    partition_by: str | Iterable[str] = (),
    format_version: int | None = None,
    storage_options: Mapping[str, str] | None = None,
) -> Table:
    """Makes a table in the folder `location` from the schema of Parquet files, and adds them to it.

    `files` may be folders, as for `Transaction.add_parquet`. The table is partitioned by any
    folders such as `country=NO`, and then by terms such as `day(ts)`. Its format version is 2 by
    default, unless a type needs 3.
    """
    options = dict(storage_options or {})
    return _create(
        InFolder(resolved(location), options),
        locations(files),
        options,
        names(partition_by),
        format_version,
    )


def _create(
    source: Source, files: list[str], options: dict[str, str], terms: list[str], version: int | None
) -> Table:
    catalog, name = source.catalog()
    native, found = catalog.create_table(name, files, options, terms, version)
    table = Table(source, native)
    with table.transaction() as transaction:
        transaction.add_parquet(found)
    return table


class RestCatalog:
    """A catalog that follows Iceberg's REST spec.

    Args:
        uri: Its address, up to `/v1/config`.
        warehouse: The warehouse to ask for.
        token: A bearer token.
        credential: OAuth2 client credentials, as `id:secret`.
        properties: Others by Java's names, such as `scope` or `oauth2-server-uri`.
        storage_options: As for `open`. They win over what the catalog says.
        timeout: The seconds that one request may take.
    """

    def __init__(
        self,
        uri: str,
        *,
        warehouse: str | None = None,
        token: str | None = None,
        credential: str | None = None,
        properties: Mapping[str, str] | None = None,
        storage_options: Mapping[str, str] | None = None,
        timeout: float = 60,
    ) -> None:
        named = {"warehouse": warehouse, "token": token, "credential": credential}
        merged = dict(properties or {}) | {key: it for key, it in named.items() if it is not None}
        self._rest = Rest(uri, merged, dict(storage_options or {}), timeout)
        # Connecting now raises for a wrong address or credential.
        _ = self._rest.catalog

    def list_namespaces(self, parent: Name = ()) -> list[tuple[str, ...]]:
        """The namespaces directly in `parent`, or at the top."""
        return [tuple(levels) for levels in self._rest.catalog.list_namespaces(_parts(parent))]

    def list_tables(self, namespace: Name) -> list[tuple[str, ...]]:
        """The full name of each table in a namespace."""
        levels = _parts(namespace)
        return [(*levels, name) for name in self._rest.catalog.list_tables(levels)]

    def load_table(self, name: Name) -> Table:
        """The table with a name such as `shop.orders`."""
        return Table(InCatalog(self._rest, _parts(name)))

    def create_table(
        self,
        name: Name,
        files: Location | Iterable[Location],
        *,
        partition_by: str | Iterable[str] = (),
        format_version: int | None = None,
    ) -> Table:
        """As `create`. The files are first read with `storage_options`, before any are vended."""
        source = InCatalog(self._rest, _parts(name))
        return _create(
            source,
            locations(files),
            self._rest.storage_options,
            names(partition_by),
            format_version,
        )
