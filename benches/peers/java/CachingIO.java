package org.apache.iceberg;

import java.util.Map;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;

/** Local files, with Java's cache of manifests on and large enough for every table. */
final class CachingIO implements FileIO {
  private final FileIO local = new LocalIO();

  @Override
  public Map<String, String> properties() {
    return Map.of(
        CatalogProperties.IO_MANIFEST_CACHE_ENABLED, "true",
        CatalogProperties.IO_MANIFEST_CACHE_EXPIRATION_INTERVAL_MS, "0",
        CatalogProperties.IO_MANIFEST_CACHE_MAX_TOTAL_BYTES, String.valueOf(1 << 30));
  }

  @Override
  public InputFile newInputFile(String path) {
    return local.newInputFile(path);
  }

  @Override
  public OutputFile newOutputFile(String path) {
    return local.newOutputFile(path);
  }

  @Override
  public void deleteFile(String path) {
    local.deleteFile(path);
  }
}
