package org.apache.iceberg;

import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;

/**
 * A table on the local disk, without Hadoop or a catalog. A commit only writes the next metadata
 * file, and syncs nothing.
 */
final class FolderTable implements TableOperations {
  private final FileIO io;
  private TableMetadata current;
  private int version = 1;

  private FolderTable(String metadata, FileIO io) {
    this.io = io;
    current = TableMetadataParser.read(io, metadata);
  }

  static Table open(String metadata) {
    return open(metadata, new LocalIO());
  }

  static Table open(String metadata, FileIO io) {
    return new BaseTable(new FolderTable(metadata, io), "table");
  }

  @Override
  public TableMetadata current() {
    return current;
  }

  @Override
  public TableMetadata refresh() {
    return current;
  }

  @Override
  public void commit(TableMetadata base, TableMetadata next) {
    String path = metadataFileLocation("v" + ++version + ".metadata.json");
    TableMetadataParser.write(next, io.newOutputFile(path));
    current = next;
  }

  @Override
  public FileIO io() {
    return io;
  }

  @Override
  public String metadataFileLocation(String name) {
    return current.location() + "/metadata/" + name;
  }

  @Override
  public LocationProvider locationProvider() {
    return LocationProviders.locationsFor(current.location(), current.properties());
  }
}
