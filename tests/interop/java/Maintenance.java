package org.apache.iceberg;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.ParquetUtil;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.util.ByteBuffers;

/** Expiry and Parquet footers, as Java sees them. */
final class Maintenance {
  /** Expires snapshots, and returns the files that Java would delete. */
  static Object retain(Table table, JsonNode request) {
    var files = new TreeSet<String>();
    var expiry = (RemoveSnapshots) table.expireSnapshots();
    expiry
        .withIncrementalCleanup(false)
        .expireOlderThan(request.get("older_than").asLong())
        .retainLast(request.get("retain_last").asInt())
        .deleteWith(files::add)
        .commit();
    return files;
  }

  /** A file's metrics, under the keys of `cat --raw`. */
  static Object footer(Table table, String path) {
    String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
    Metrics metrics =
        ParquetUtil.fileMetrics(
            Files.localInput(path),
            MetricsConfig.forTable(table),
            mapping == null ? null : NameMappingParser.fromJson(mapping));
    return Map.of(
        "record_count", metrics.recordCount(),
        "column_sizes", metrics.columnSizes(),
        "value_counts", metrics.valueCounts(),
        "null_value_counts", metrics.nullValueCounts(),
        "nan_value_counts", metrics.nanValueCounts(),
        "lower_bounds", hex(metrics.lowerBounds()),
        "upper_bounds", hex(metrics.upperBounds()));
  }

  private static Map<Integer, String> hex(Map<Integer, ByteBuffer> bounds) {
    var out = new TreeMap<Integer, String>();
    bounds.forEach((id, it) -> out.put(id, HexFormat.of().formatHex(ByteBuffers.toByteArray(it))));
    return out;
  }
}
