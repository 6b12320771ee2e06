package org.apache.iceberg;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PartitionUtil;
import org.apache.iceberg.util.SnapshotUtil;

/** Splits, appends, time travel and the rest of the metadata, as Java sees them. */
final class History {
  /** Each group as the path, start and length of its splits. */
  static List<Object> groups(Table table) throws IOException {
    List<Object> out = new ArrayList<>();
    // Groups depend on the order of the files, which is the list's only on one thread.
    var pool = Executors.newSingleThreadExecutor();
    try (var groups = table.newScan().planWith(pool).planTasks()) {
      for (CombinedScanTask group : groups) {
        out.add(
            group.tasks().stream()
                .map(it -> List.of(it.file().location(), it.start(), it.length()))
                .toList());
      }
    }
    pool.shutdown();
    return out;
  }

  static List<String> appends(Table table, JsonNode request) throws IOException {
    long start = request.get("start").asLong();
    var scan = table.newIncrementalAppendScan().toSnapshot(request.get("end").asLong());
    boolean isInclusive = request.get("inclusive").asBoolean();
    scan = isInclusive ? scan.fromSnapshotInclusive(start) : scan.fromSnapshotExclusive(start);
    List<String> paths = new ArrayList<>();
    try (var tasks = scan.planFiles()) {
      tasks.forEach(task -> paths.add(task.file().location()));
    }
    return paths.stream().sorted().toList();
  }

  /** The snapshot that was current at a time, and its ancestors. */
  static List<Long> asOf(Table table, JsonNode request) {
    long id = SnapshotUtil.snapshotIdAsOfTime(table, request.get("time").asLong());
    return SnapshotUtil.ancestorIds(table.snapshot(id), table::snapshot);
  }

  static Object rollBack(Table table, JsonNode request) {
    table.manageSnapshots().rollbackTo(request.get("snapshot").asLong()).commit();
    return null;
  }

  /** Gives a table of version 3 a sort order, a column with defaults, a mapping and statistics. */
  static Object decorate(Table table) {
    table.replaceSortOrder().desc(Expressions.bucket("id", 8), NullOrder.NULLS_LAST).commit();
    var seven = Expressions.lit(7);
    table.updateSchema().addColumn("level", Types.IntegerType.get(), "how high", seven).commit();
    table.updateSchema().updateColumnDefault("level", Expressions.lit(8)).commit();
    String mapping = NameMappingParser.toJson(MappingUtil.create(table.schema()));
    table.updateProperties().set(TableProperties.DEFAULT_NAME_MAPPING, mapping).commit();

    long id = table.currentSnapshot().snapshotId();
    var blob = new GenericBlobMetadata("theta", id, 1, List.of(1), Map.of("ndv", "40"));
    var file = new GenericStatisticsFile(id, "stats.puffin", 90, 30, List.of(blob));
    table.updateStatistics().setStatistics(file).commit();
    return null;
  }

  /** The country that each file's partition gives, in the order of the paths. */
  static Object constants(Table table) throws IOException {
    var out = new TreeMap<String, Object>();
    try (var tasks = table.newScan().planFiles()) {
      tasks.forEach(it -> out.put(it.file().location(), PartitionUtil.constantsMap(it).get(2)));
    }
    return out;
  }
}
