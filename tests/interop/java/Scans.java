package org.apache.iceberg;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.ScanTaskUtil;

/** What Java finds in a snapshot. */
final class Scans {
  static ArrayNode plan(Table table, JsonNode request) throws IOException {
    ArrayNode out = Peer.JSON.createArrayNode();
    TableScan scan = table.newScan().useSnapshot(request.get("snapshot").asLong());
    try (var tasks = scan.filter(filter(request.get("at_least"))).planFiles()) {
      for (FileScanTask task : tasks) {
        DataFile file = task.file();
        ObjectNode row =
            out.addObject()
                .put("path", file.location())
                .put("records", file.recordCount())
                .put("country", file.partition().get(0, String.class))
                .put("day", file.partition().get(1, Integer.class))
                .put("sequence_number", file.dataSequenceNumber())
                .put("first_row_id", file.firstRowId());
        ArrayNode deletes = row.putArray("deletes");
        ArrayNode vector = row.putArray("vector");
        for (DeleteFile delete : task.deletes()) {
          if (ContentFileUtil.isDV(delete)) {
            Commits.deletedPositions(table, task).forEach(vector::add);
          } else {
            deletes.add(delete.location());
          }
        }
      }
    }
    return out;
  }

  private static Expression filter(JsonNode atLeast) {
    if (atLeast.isNull()) {
      return Expressions.alwaysTrue();
    }
    JsonNode value = atLeast.get(1);
    Object least = value.isTextual() ? value.asText() : (Object) value.asLong();
    return Expressions.greaterThanOrEqual(atLeast.get(0).asText(), least);
  }

  static List<Object> rows(Table table, JsonNode request) throws IOException {
    List<Object> out = new ArrayList<>();
    long snapshot = request.get("snapshot").asLong();
    try (var rows = IcebergGenerics.read(table).useSnapshot(snapshot).build()) {
      rows.forEach(row -> out.add(Arrays.asList(row.getField("id"), row.getField("country"))));
    }
    return out;
  }

  /** What a summary's totals should be, counted from the snapshot's live entries. */
  static Map<String, Long> totals(Table table, JsonNode request) throws IOException {
    Map<String, Long> totals = new TreeMap<>();
    Snapshot snapshot = table.snapshot(request.get("snapshot").asLong());
    for (ManifestFile manifest : snapshot.allManifests(table.io())) {
      try (ManifestReader<?> reader = ManifestFiles.open(manifest, table.io(), table.specs())) {
        for (ContentFile<?> file : reader) {
          String rows =
              switch (file.content()) {
                case POSITION_DELETES -> "total-position-deletes";
                case EQUALITY_DELETES -> "total-equality-deletes";
                default -> "total-records";
              };
          totals.merge(rows, file.recordCount(), Long::sum);
          boolean isData = file.content() == FileContent.DATA;
          totals.merge(isData ? "total-data-files" : "total-delete-files", 1L, Long::sum);
          long size = ScanTaskUtil.contentSizeInBytes(file);
          totals.merge("total-files-size", size, Long::sum);
        }
      }
    }
    return totals;
  }
}
