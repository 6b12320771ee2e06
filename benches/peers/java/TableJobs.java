package org.apache.iceberg;

import static org.apache.iceberg.expressions.Expressions.equal;
import static org.apache.iceberg.expressions.Expressions.greaterThanOrEqual;
import static org.apache.iceberg.expressions.Expressions.lessThan;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.relocated.com.google.common.collect.Iterables;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.util.ThreadPools;

/** Planning and committing. Every round starts from the table's metadata file. */
final class TableJobs {
  static Peer.Play plan(JsonNode task) {
    // Otherwise it hands every manifest to a pool, even for one thread.
    System.setProperty("iceberg.scan.plan-in-worker-pool", "false");
    int threads = task.get("threads").asInt();
    ExecutorService pool = threads > 1 ? ThreadPools.newFixedThreadPool("plan", threads) : null;
    FileIO io = task.get("cache").asBoolean() ? new CachingIO() : new LocalIO();
    return round -> {
      TableScan scan = FolderTable.open(task.get("metadata").asText(), io).newScan();
      if (round.has("customers_below")) {
        scan = scan.filter(lessThan("customer_id", round.get("customers_below").asLong()));
      }
      if (round.has("order_id")) {
        scan = scan.filter(equal("order_id", round.get("order_id").asLong()));
      }
      if (round.has("ts")) {
        scan = scan.filter(greaterThanOrEqual("ts", round.get("ts").get(0).asLong()));
        scan = scan.filter(lessThan("ts", round.get("ts").get(1).asLong()));
      }
      long files = 0;
      long rows = 0;
      try (var tasks = (pool == null ? scan : scan.planWith(pool)).planFiles()) {
        for (FileScanTask each : tasks) {
          files++;
          rows += each.file().recordCount();
        }
      }
      return Map.of("files", files, "rows", rows);
    };
  }

  static Peer.Play append(JsonNode task) throws IOException {
    List<DataFile> files = new ManifestJobs(task).load().get(0).files();
    return commit(
        table -> {
          AppendFiles append = table.newFastAppend();
          files.forEach(append::appendFile);
          append.commit();
        });
  }

  static Peer.Play remove(JsonNode task) throws IOException {
    String path = task.get("path").asText();
    if (task.get("by_path").asBoolean()) {
      return commit(table -> table.newDelete().deleteFile(path).commit());
    }
    // A file that comes from a scan knows its manifest, which spares Java the others.
    try (var tasks = FolderTable.open(task.get("metadata").asText()).newScan().planFiles()) {
      for (FileScanTask each : tasks) {
        DataFile file = each.file();
        if (file.location().equals(path)) {
          return commit(table -> table.newDelete().deleteFile(file).commit());
        }
      }
    }
    throw new IllegalArgumentException("the table has no file " + path);
  }

  static Peer.Play expire(JsonNode task) {
    return round -> {
      Table table = FolderTable.open(round.get("folder").asText() + "/metadata/v1.metadata.json");
      long before = Iterables.size(table.snapshots());
      int kept = task.get("retain_last").asInt();
      table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(kept).commit();
      return Map.of("expired", before - Iterables.size(table.snapshots()));
    };
  }

  static Peer.Play rewrite() {
    return commit(
        table ->
            table.rewriteManifests().clusterBy(it -> it.partition().get(0, Object.class)).commit());
  }

  private static Peer.Play commit(Consumer<Table> change) {
    return round -> {
      Table table = FolderTable.open(round.get("folder").asText() + "/metadata/v1.metadata.json");
      change.accept(table);
      Map<String, String> summary = table.currentSnapshot().summary();
      return Map.of(
          "files", Long.valueOf(summary.get(SnapshotSummary.TOTAL_DATA_FILES_PROP)),
          "rows", Long.valueOf(summary.get(SnapshotSummary.TOTAL_RECORDS_PROP)));
    };
  }
}
