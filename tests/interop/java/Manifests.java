// Entries and manifest lists are not in Iceberg's public API.
package org.apache.iceberg;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.iceberg.encryption.PlaintextEncryptionManager;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.node.ArrayNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.node.ObjectNode;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;

/** Single manifests and lists. */
final class Manifests {
  private static final ObjectMapper JSON = new ObjectMapper();

  /**
   * Puts what Java reads from the crate's files in FOLDER/CODEC/java.json, and writes
   * FOLDER/case.json with Java's own writers to FOLDER/java/.
   */
  static Object readAndWrite(String folder) throws IOException {
    for (String codec : List.of("null", "deflate", "zstandard", "snappy")) {
      JSON.writeValue(new File(folder, codec + "/java.json"), read(new File(folder, codec)));
    }
    write(JSON.readTree(new File(folder, "case.json")), folder);
    return null;
  }

  private static ObjectNode read(File folder) throws IOException {
    ObjectNode out = JSON.createObjectNode();
    ArrayNode listed = out.putArray("listed");
    ArrayNode entries = out.putArray("entries");
    for (ManifestFile manifest : ManifestLists.read(Files.localInput(folder + "/list.avro"))) {
      listed.add(toJson(manifest));
      // Given no specs, Java takes the schema and the spec from the manifest's header.
      try (ManifestReader<?> reader = ManifestFiles.open(manifest, new LocalIO(), null)) {
        ArrayNode rows = entries.addArray();
        reader.entries().forEach(entry -> rows.add(toJson(entry, reader.spec())));
      } catch (RuntimeException e) {
        out.put("error", e.toString());
      }
    }
    return out;
  }

  private static ObjectNode toJson(ManifestFile manifest) {
    ObjectNode row = JSON.createObjectNode();
    row.put("manifest_path", manifest.path())
        .put("manifest_length", manifest.length())
        .put("partition_spec_id", manifest.partitionSpecId())
        .put("content", manifest.content().id())
        .put("added_snapshot_id", manifest.snapshotId())
        .put("sequence_number", manifest.sequenceNumber())
        .put("min_sequence_number", manifest.minSequenceNumber())
        .put("added_files_count", manifest.addedFilesCount())
        .put("existing_files_count", manifest.existingFilesCount())
        .put("deleted_files_count", manifest.deletedFilesCount())
        .put("added_rows_count", manifest.addedRowsCount())
        .put("existing_rows_count", manifest.existingRowsCount())
        .put("deleted_rows_count", manifest.deletedRowsCount())
        .put("key_metadata", hex(manifest.keyMetadata()))
        .put("first_row_id", manifest.firstRowId())
        .putNull("partitions");
    if (manifest.partitions() != null) {
      ArrayNode summaries = row.putArray("partitions");
      for (ManifestFile.PartitionFieldSummary summary : manifest.partitions()) {
        summaries
            .addObject()
            .put("contains_null", summary.containsNull())
            .put("contains_nan", summary.containsNaN())
            .put("lower_bound", hex(summary.lowerBound()))
            .put("upper_bound", hex(summary.upperBound()));
      }
    }
    return row;
  }

  private static ObjectNode toJson(ManifestEntry<?> entry, PartitionSpec spec) {
    BaseFile<?> file = (BaseFile<?>) entry.file().copy();
    ObjectNode row = JSON.createObjectNode();
    ArrayNode partition = row.putArray("partition");
    for (int i = 0; i < spec.fields().size(); i++) {
      Object value = file.partition().get(i, Object.class);
      partition.add(hex(Conversions.toByteBuffer(partitionType(spec, i), value)));
    }
    return row.put("status", entry.status().id())
        .put("snapshot_id", entry.snapshotId())
        .put("sequence_number", entry.dataSequenceNumber())
        .put("file_sequence_number", entry.fileSequenceNumber())
        .put("content", file.content().id())
        .put("file_path", file.location())
        .put("file_format", file.format().name())
        .put("record_count", file.recordCount())
        .put("file_size_in_bytes", file.fileSizeInBytes())
        .putPOJO("column_sizes", file.columnSizes())
        .putPOJO("value_counts", file.valueCounts())
        .putPOJO("null_value_counts", file.nullValueCounts())
        .putPOJO("nan_value_counts", file.nanValueCounts())
        .putPOJO("lower_bounds", hex(file.lowerBounds()))
        .putPOJO("upper_bounds", hex(file.upperBounds()))
        .put("key_metadata", hex(file.keyMetadata()))
        .putPOJO("split_offsets", file.splitOffsets())
        .putPOJO("equality_ids", file.equalityFieldIds())
        .put("sort_order_id", file.sortOrderId())
        .put("first_row_id", file.firstRowId())
        .put("referenced_data_file", file.referencedDataFile())
        .put("content_offset", file.contentOffset())
        .put("content_size_in_bytes", file.contentSizeInBytes());
  }

  private static void write(JsonNode snapshot, String folder) throws IOException {
    Schema schema = SchemaParser.fromJson(snapshot.get("schema"));
    PartitionSpec spec = PartitionSpecParser.fromJson(schema, snapshot.get("spec"));
    try (ManifestListWriter list = listWriter(snapshot, folder + "/java/list.avro")) {
      int index = 0;
      for (JsonNode manifest : snapshot.get("manifests")) {
        String name = index++ + ".avro";
        GenericManifestFile listed = writeManifest(manifest, spec, folder + "/java/" + name);
        // With the place and size of the crate's manifest, the two lists can be equal to the byte.
        File twin = new File(folder, "null/" + name);
        set(listed, "manifest_path", twin.getPath());
        set(listed, "manifest_length", twin.length());
        set(listed, "added_snapshot_id", number(manifest, "added_snapshot_id"));
        set(listed, "first_row_id", number(manifest, "first_row_id"));
        Long committed = number(manifest, "sequence_number");
        if (committed != null) {
          set(listed, "sequence_number", committed);
          set(listed, "min_sequence_number", committed);
        }
        list.add(listed);
      }
    }
  }

  private static ManifestListWriter listWriter(JsonNode snapshot, String path) {
    List<Object> arguments =
        new ArrayList<>(List.of(snapshot.get("version").asInt(), Files.localOutput(path)));
    for (String key :
        List.of("snapshot_id", "parent_snapshot_id", "sequence_number", "first_row_id")) {
      arguments.add(number(snapshot, key));
    }
    // Releases after 1.10 take an encryption manager too.
    Method write =
        Arrays.stream(ManifestLists.class.getDeclaredMethods())
            .filter(method -> method.getName().equals("write"))
            .findFirst()
            .orElseThrow();
    if (write.getParameterCount() > arguments.size()) {
      arguments.add(2, PlaintextEncryptionManager.instance());
    }
    try {
      return (ManifestListWriter) write.invoke(null, arguments.toArray());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static GenericManifestFile writeManifest(
      JsonNode manifest, PartitionSpec spec, String path) throws IOException {
    int version = manifest.get("version").asInt();
    OutputFile out = Files.localOutput(path);
    // A writer gives its snapshot id to each entry that it adds or deletes.
    Long snapshotId = number(manifest.get("entries").path(0), "snapshot_id");
    return manifest.get("content").asInt() == 0
        ? fill(ManifestFiles.write(version, spec, out, snapshotId), manifest, spec, DataFile.class)
        : fill(
            ManifestFiles.writeDeleteManifest(version, spec, out, snapshotId),
            manifest,
            spec,
            DeleteFile.class);
  }

  private static <F extends ContentFile<F>> GenericManifestFile fill(
      ManifestWriter<F> writer, JsonNode manifest, PartitionSpec spec, Class<F> kind)
      throws IOException {
    try (writer) {
      for (JsonNode row : manifest.get("entries")) {
        F file = kind.cast(toFile(row, spec));
        long number = row.get("sequence_number").asLong(0);
        Long fileNumber = number(row, "file_sequence_number");
        switch (row.get("status").asInt()) {
          case 0 -> writer.existing(file, number(row, "snapshot_id"), number, fileNumber);
          case 2 -> writer.delete(file, number, fileNumber);
          default -> {
            if (row.hasNonNull("sequence_number")) {
              writer.add(file, number);
            } else {
              writer.add(file);
            }
          }
        }
      }
    }
    return (GenericManifestFile) writer.toManifestFile();
  }

  private static ContentFile<?> toFile(JsonNode row, PartitionSpec spec) {
    PartitionData partition = new PartitionData(spec.partitionType());
    for (int i = 0; i < partition.size(); i++) {
      ByteBuffer bytes = bytes(row.get("partition").get(i));
      Object value = Conversions.fromByteBuffer(partitionType(spec, i), bytes);
      partition.set(i, value instanceof CharSequence ? value.toString() : value);
    }
    Metrics metrics =
        new Metrics(
            number(row, "record_count"),
            pairs(row.get("column_sizes"), JsonNode::asLong),
            pairs(row.get("value_counts"), JsonNode::asLong),
            pairs(row.get("null_value_counts"), JsonNode::asLong),
            pairs(row.get("nan_value_counts"), JsonNode::asLong),
            pairs(row.get("lower_bounds"), Manifests::bytes),
            pairs(row.get("upper_bounds"), Manifests::bytes));
    FileContent content = FileContent.values()[row.get("content").asInt()];
    String path = row.get("file_path").asText();
    FileFormat format = FileFormat.valueOf(row.get("file_format").asText());
    long size = number(row, "file_size_in_bytes");
    ByteBuffer key = bytes(row.get("key_metadata"));
    Long[] offsets = JSON.convertValue(row.get("split_offsets"), Long[].class);
    List<Long> splits = offsets == null ? null : List.of(offsets);
    Integer order = JSON.convertValue(row.get("sort_order_id"), Integer.class);
    if (content == FileContent.DATA) {
      Long rowId = number(row, "first_row_id");
      return new GenericDataFile(
          spec.specId(), path, format, partition, size, metrics, key, splits, order, rowId);
    }
    return new GenericDeleteFile(
        spec.specId(),
        content,
        path,
        format,
        partition,
        size,
        metrics,
        JSON.convertValue(row.get("equality_ids"), int[].class),
        order,
        splits,
        key,
        row.get("referenced_data_file").textValue(),
        number(row, "content_offset"),
        number(row, "content_size_in_bytes"));
  }

  private static void set(GenericManifestFile manifest, String name, Object value) {
    Schema schema = ManifestFile.schema();
    manifest.set(schema.columns().indexOf(schema.findField(name)), value);
  }

  private static Type partitionType(PartitionSpec spec, int position) {
    return spec.partitionType().fields().get(position).type();
  }

  private static Long number(JsonNode node, String key) {
    return node.hasNonNull(key) ? node.get(key).asLong() : null;
  }

  private static <V> Map<Integer, V> pairs(JsonNode node, Function<JsonNode, V> value) {
    Map<Integer, V> map = new LinkedHashMap<>();
    node.fieldNames().forEachRemaining(id -> map.put(Integer.valueOf(id), value.apply(node.get(id))));
    return node.isNull() ? null : map;
  }

  private static ByteBuffer bytes(JsonNode hex) {
    return hex.isNull() ? null : ByteBuffer.wrap(HexFormat.of().parseHex(hex.asText()));
  }

  private static String hex(ByteBuffer bytes) {
    return bytes == null ? null : HexFormat.of().formatHex(ByteBuffers.toByteArray(bytes));
  }

  private static Map<Integer, String> hex(Map<Integer, ByteBuffer> bounds) {
    if (bounds == null) {
      return null;
    }
    Map<Integer, String> map = new LinkedHashMap<>();
    bounds.forEach((id, bound) -> map.put(id, hex(bound)));
    return map;
  }
}
