package org.apache.iceberg;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.data.BaseDeleteLoader;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ContentFileUtil;

/** Changes to tables in Hadoop's layout, made with the operations that Spark and Flink use. */
final class Commits {
  private static final HadoopTables TABLES = new HadoopTables(new Configuration());

  static Table load(String folder) {
    return TABLES.load(folder);
  }

  static Object create(String folder, JsonNode request) {
    Schema schema = SchemaParser.fromJson(request.get("schema"));
    Map<String, String> properties = new HashMap<>();
    request.get("properties").properties().forEach(
        pair -> properties.put(pair.getKey(), pair.getValue().asText()));
    properties.put("format-version", request.get("version").asText());
    TABLES.create(
        schema, PartitionSpecParser.fromJson(schema, request.get("spec")), properties, folder);
    return null;
  }

  static long commit(Table table, JsonNode change) throws IOException {
    String branch = change.get("branch").asText();
    Snapshot head = table.snapshot(table.refs().containsKey(branch) ? branch : "main");
    Map<String, FileScanTask> live = new HashMap<>();
    if (head != null) {
      try (var tasks = table.newScan().useSnapshot(head.snapshotId()).planFiles()) {
        tasks.forEach(task -> live.put(task.file().location(), task));
      }
    }
    JsonNode adds = change.get("adds");
    JsonNode removes = change.get("removes");
    SnapshotUpdate<?> update;
    if (change.get("compaction").asBoolean()) {
      RewriteFiles rewrite = table.newRewrite().validateFromSnapshot(head.snapshotId());
      adds.forEach(file -> rewrite.addFile(dataFile(table, file)));
      for (JsonNode path : removes) {
        FileScanTask task = live.get(path.asText());
        rewrite.deleteFile(task.file());
        // Java finds a removed file's vector by itself, but not its position delete files.
        task.deletes().stream()
            .filter(file -> ContentFileUtil.isFileScoped(file) && !ContentFileUtil.isDV(file))
            .forEach(rewrite::deleteFile);
      }
      update = rewrite.dataSequenceNumber(head.sequenceNumber());
    } else if (!change.get("deletes").isEmpty() || !change.get("vectors").isEmpty()) {
      RowDelta delta = table.newRowDelta().validateFromSnapshot(head.snapshotId());
      adds.forEach(file -> delta.addRows(dataFile(table, file)));
      change.get("deletes").forEach(file -> delta.addDeletes(deleteFile(table, file)));
      addVectors(table, change.get("vectors"), live, delta);
      update = delta;
    } else if (!removes.isEmpty()) {
      OverwriteFiles overwrite = table.newOverwrite();
      adds.forEach(file -> overwrite.addFile(dataFile(table, file)));
      removes.forEach(path -> overwrite.deleteFile(live.get(path.asText()).file()));
      update = overwrite;
    } else {
      AppendFiles append = table.newAppend();
      adds.forEach(file -> append.appendFile(dataFile(table, file)));
      update = append;
    }
    update.toBranch(branch);
    update.commit();
    return table.snapshot(branch).snapshotId();
  }

  /** Java's writer unites the new positions with those that are deleted already. */
  private static void addVectors(
      Table table, JsonNode vectors, Map<String, FileScanTask> live, RowDelta delta)
      throws IOException {
    var files = OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.PUFFIN).build();
    var writer = new BaseDVFileWriter(files, path -> deletedPositions(table, live.get(path)));
    try (writer) {
      for (var vector : vectors.properties()) {
        DataFile file = live.get(vector.getKey()).file();
        for (JsonNode position : vector.getValue()) {
          writer.delete(file.location(), position.asLong(), table.spec(), file.partition());
        }
      }
    }
    writer.result().deleteFiles().forEach(delta::addDeletes);
    writer.result().rewrittenDeleteFiles().forEach(delta::removeDeletes);
  }

  static PositionDeleteIndex deletedPositions(Table table, FileScanTask task) {
    var files =
        task.deletes().stream().filter(it -> it.content() == FileContent.POSITION_DELETES).toList();
    var loader = new BaseDeleteLoader(file -> table.io().newInputFile(file.location()));
    return files.isEmpty() ? null : loader.loadPositionDeletes(files, task.file().location());
  }

  private static DataFile dataFile(Table table, JsonNode file) {
    JsonNode ids = file.get("ids");
    return DataFiles.builder(table.spec())
        .withPath(file.get("path").asText())
        .withFileSizeInBytes(file.get("size").asLong())
        .withPartition(partition(table, file))
        .withMetrics(metrics(file, idBound(ids.get(0)), idBound(ids.get(ids.size() - 1))))
        .build();
  }

  private static DeleteFile deleteFile(Table table, JsonNode file) {
    var builder = FileMetadata.deleteFileBuilder(table.spec());
    Map<Integer, ByteBuffer> bounds = null;
    if (file.hasNonNull("referenced")) {
      String path = file.get("referenced").asText();
      int column = MetadataColumns.DELETE_FILE_PATH.fieldId();
      bounds = Map.of(column, Conversions.toByteBuffer(Types.StringType.get(), path));
    }
    boolean byPosition = file.get("content").asInt() == FileContent.POSITION_DELETES.id();
    return (byPosition ? builder.ofPositionDeletes() : builder.ofEqualityDeletes(1))
        .withPath(file.get("path").asText())
        .withFileSizeInBytes(file.get("size").asLong())
        .withPartition(partition(table, file))
        .withMetrics(metrics(file, bounds, bounds))
        .build();
  }

  private static Metrics metrics(
      JsonNode file, Map<Integer, ByteBuffer> lower, Map<Integer, ByteBuffer> upper) {
    return new Metrics((long) file.get("ids").size(), null, null, null, null, lower, upper);
  }

  private static Map<Integer, ByteBuffer> idBound(JsonNode id) {
    return Map.of(1, Conversions.toByteBuffer(Types.LongType.get(), id.asLong()));
  }

  private static PartitionData partition(Table table, JsonNode file) {
    PartitionData partition = new PartitionData(table.spec().partitionType());
    partition.set(0, file.get("country").textValue());
    partition.set(1, file.get("day").asInt());
    return partition;
  }

  /** Makes a branch that has every retention setting. */
  static Object branch(Table table, JsonNode request) {
    String name = request.get("name").asText();
    table
        .manageSnapshots()
        .createBranch(name)
        .setMinSnapshotsToKeep(name, request.get("min-snapshots-to-keep").asInt())
        .setMaxSnapshotAgeMs(name, request.get("max-snapshot-age-ms").asLong())
        .setMaxRefAgeMs(name, request.get("max-ref-age-ms").asLong())
        .commit();
    return null;
  }

  static Object upgrade(Table table, JsonNode request) {
    table.updateProperties().set("format-version", request.get("version").asText()).commit();
    return null;
  }

  /** Expires all but the head of each branch, and deletes the files that Java thinks unused. */
  static Object expire(Table table) {
    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).commit();
    return null;
  }
}
