package org.apache.iceberg;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.requests.UpdateTableRequestParser;

/** The server's side of a REST commit, without the server. */
final class Rest {
  /** The metadata that results from sending `body` to the table of this metadata file. */
  static String update(String metadata, String body) throws IOException {
    try (InMemoryCatalog catalog = new InMemoryCatalog()) {
      TableIdentifier name = TableIdentifier.of("shop", "orders");
      catalog.initialize("memory", Map.of());
      catalog.createNamespace(name.namespace());
      // All instances share their files.
      new InMemoryFileIO().addFile(metadata, java.nio.file.Files.readAllBytes(Path.of(metadata)));
      catalog.registerTable(name, metadata);
      var request = UpdateTableRequestParser.fromJson(body);
      request.validate();
      return TableMetadataParser.toJson(
          CatalogHandlers.updateTable(catalog, name, request).tableMetadata());
    }
  }
}
