package org.apache.iceberg;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.zip.CRC32;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;

/** Decoding and writing manifests in memory. */
final class ManifestJobs {
  private static final long ODD = 0x9E3779B97F4A7C15L;

  private final InMemoryFileIO io = new InMemoryFileIO();
  private final List<ManifestFile> manifests = new ArrayList<>();
  private final PartitionSpec spec;

  /** The files that one snapshot adds. */
  record Added(long snapshotId, List<DataFile> files) {}

  ManifestJobs(JsonNode task) throws IOException {
    for (JsonNode path : task.get("manifests")) {
      io.addFile(path.asText(), java.nio.file.Files.readAllBytes(Path.of(path.asText())));
      manifests.add(new GenericManifestFile(io.newInputFile(path.asText()), 0, 0L));
    }
    try (var reader = ManifestFiles.read(manifests.get(0), io, null)) {
      spec = reader.spec();
    }
  }

  /** Given the spec, as in a table, Java does not parse the one in each header. */
  private ManifestReader<DataFile> open(ManifestFile manifest) {
    return ManifestFiles.read(manifest, io, Map.of(spec.specId(), spec));
  }

  List<Added> load() throws IOException {
    List<Added> all = new ArrayList<>();
    for (ManifestFile manifest : manifests) {
      List<DataFile> files = new ArrayList<>();
      long snapshotId = 0;
      try (var reader = open(manifest)) {
        for (ManifestEntry<DataFile> entry : reader.entries()) {
          snapshotId = entry.snapshotId();
          files.add(entry.file().copy());
        }
      }
      all.add(new Added(snapshotId, files));
    }
    return all;
  }

  static Peer.Play decode(JsonNode task) throws IOException {
    ManifestJobs input = new ManifestJobs(task);
    return round -> {
      boolean check = round.get("check").asBoolean();
      long total = 0;
      for (ManifestFile manifest : input.manifests) {
        // Unlike the public iterator, `entries` reuses one entry and copies nothing.
        try (var reader = input.open(manifest)) {
          for (ManifestEntry<DataFile> entry : reader.entries()) {
            total += check ? digest(entry) : 1;
          }
        }
      }
      return check ? Map.of("digest", total >>> 1) : Map.of("files", total);
    };
  }

  static Peer.Play write(JsonNode task) throws IOException {
    ManifestJobs input = new ManifestJobs(task);
    PartitionSpec spec = input.spec;
    List<Added> manifests = input.load();
    Map<String, String> settings = new HashMap<>();
    if (task.hasNonNull("level")) {
      settings.put(TableProperties.AVRO_COMPRESSION_LEVEL, task.get("level").asText());
    }
    return round -> {
      long bytes = 0;
      int index = 0;
      for (Added added : manifests) {
        var out = new InMemoryOutputFile("manifest.avro");
        var writer = ManifestFiles.write(2, spec, out, added.snapshotId(), settings);
        try (writer) {
          added.files().forEach(writer::add);
        }
        bytes += writer.toManifestFile().length();
        if (round.get("check").asBoolean()) {
          Path path = Path.of(round.get("folder").asText(), index++ + ".avro");
          java.nio.file.Files.write(path, out.toByteArray());
        }
      }
      return Map.of("bytes", bytes);
    };
  }

  /** As in src/portable.rs. */
  private static long digest(ManifestEntry<DataFile> entry) {
    DataFile file = entry.file();
    List<Number> scalars =
        List.of(
            entry.status().id(),
            entry.snapshotId(),
            crc(StandardCharsets.UTF_8.encode(file.location())),
            file.partition().get(0, Integer.class),
            file.partition().get(1, Integer.class),
            file.recordCount(),
            file.fileSizeInBytes(),
            file.sortOrderId());
    long terms =
        terms(0, file.columnSizes(), Long::longValue)
            + terms(1, file.valueCounts(), Long::longValue)
            + terms(2, file.nullValueCounts(), Long::longValue)
            + terms(3, file.nanValueCounts(), Long::longValue)
            + terms(4, file.lowerBounds(), ManifestJobs::crc)
            + terms(5, file.upperBounds(), ManifestJobs::crc)
            + terms(6, file.splitOffsets())
            + terms(7, scalars);
    return (terms ^ terms >>> 32) * ODD;
  }

  private static <V> long terms(int tag, Map<Integer, V> map, ToLongFunction<V> number) {
    long sum = 0;
    for (var pair : map.entrySet()) {
      sum += term(tag, pair.getKey(), number.applyAsLong(pair.getValue()));
    }
    return sum;
  }

  private static long terms(int tag, List<? extends Number> values) {
    long sum = 0;
    for (int position = 0; position < values.size(); position++) {
      sum += term(tag, position, values.get(position).longValue());
    }
    return sum;
  }

  private static long term(long tag, long key, long value) {
    return (value + ODD) * (tag << 32 | key << 1 | 1);
  }

  private static long crc(ByteBuffer bytes) {
    CRC32 crc = new CRC32();
    crc.update(bytes.duplicate());
    return crc.getValue();
  }
}
