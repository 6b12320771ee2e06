"""Where a table came from, which is how it is loaded again and committed to."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from . import _native
from ._errors import InvalidInputError

Location = str | os.PathLike[str]


def resolved(location: Location) -> str:
    """A location whose meaning does not depend on the working folder."""
    text = os.fspath(location)
    return text if ":/" in text else os.path.abspath(os.path.expanduser(text))


def locations(given: Location | Iterable[Location]) -> list[str]:
    return [resolved(it) for it in ([given] if isinstance(given, str | os.PathLike) else given)]


@dataclass(frozen=True)
class Rest:
    """The settings of a REST catalog. A copy in another process connects anew."""

    uri: str = field(repr=False)
    properties: dict[str, str] = field(repr=False)
    storage_options: dict[str, str] = field(repr=False)
    timeout: float

    @cached_property
    def catalog(self) -> _native.Catalog:
        return _native.Catalog.rest(self.uri, self.properties, self.storage_options, self.timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rest, (self.uri, self.properties, self.storage_options, self.timeout)


@dataclass(frozen=True)
class InCatalog:
    rest: Rest
    name: list[str]

    def load(self) -> _native.Table:
        return self.rest.catalog.load_table(self.name)

    def newest(self) -> "InCatalog":
        return self

    def catalog(self) -> tuple[_native.Catalog, list[str]]:
        return self.rest.catalog, self.name


@dataclass(frozen=True)
class InFolder:
    location: str
    """The table's folder, or one of its metadata files."""
    storage_options: dict[str, str] = field(repr=False)

    def load(self) -> _native.Table:
        return _native.Table.open(self.location, self.storage_options)

    def newest(self) -> "InFolder":
        if not self.location.endswith((".json", ".json.gz")):
            return self
        folder, name = os.path.split(os.path.dirname(self.location))
        if name != "metadata":
            raise InvalidInputError(f"{self.location!r} is not in a table's `metadata` folder")
        return InFolder(folder, self.storage_options)

    def catalog(self) -> tuple[_native.Catalog, list[str]]:
        warehouse, name = os.path.split(self.newest().location.rstrip("/"))
        return _native.Catalog.directory(warehouse, self.storage_options), [name]


Source = InCatalog | InFolder
