// Manifest entries are not in Iceberg's public API.
package org.apache.iceberg;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;

/** Java Iceberg's side of the protocol in src/protocol.rs. */
public final class Peer {
  interface Play {
    Map<String, Long> play(JsonNode round) throws IOException;
  }

  public static void main(String[] arguments) throws IOException {
    ObjectMapper json = new ObjectMapper();
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    JsonNode task = json.readTree(lines.readLine());
    Play job =
        switch (task.get("job").asText()) {
          case "decode" -> ManifestJobs.decode(task);
          case "write" -> ManifestJobs.write(task);
          case "plan" -> TableJobs.plan(task);
          case "append" -> TableJobs.append(task);
          case "remove" -> TableJobs.remove(task);
          case "expire" -> TableJobs.expire(task);
          case "rewrite" -> TableJobs.rewrite();
          default -> throw new IllegalArgumentException("no such job: " + task.get("job"));
        };
    System.out.println(json.writeValueAsString(Map.of("version", IcebergBuild.version())));
    for (String line; (line = lines.readLine()) != null; ) {
      System.out.println(json.writeValueAsString(job.play(json.readTree(line))));
    }
  }
}
