package org.apache.iceberg;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Map;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.ObjectMapper;

/** Answers each line of JSON on standard input with one on standard output. See engines.py. */
public final class Peer {
  static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] arguments) throws IOException {
    var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      Map<String, Object> reply;
      try {
        reply = Collections.singletonMap("answer", answer(JSON.readTree(line)));
      } catch (IOException | RuntimeException e) {
        e.printStackTrace();
        reply = Map.of("error", e.toString());
      }
      System.out.println(JSON.writeValueAsString(reply));
    }
    System.exit(0);
  }

  private static Object answer(JsonNode request) throws IOException {
    String path = request.get("path").asText();
    return switch (request.get("verb").asText()) {
      case "manifests" -> Manifests.readAndWrite(path);
      case "create" -> Commits.create(path, request);
      case "commit" -> Commits.commit(Commits.load(path), request);
      case "branch" -> Commits.branch(Commits.load(path), request);
      case "upgrade" -> Commits.upgrade(Commits.load(path), request);
      case "expire" -> Commits.expire(Commits.load(path));
      case "retain" -> Maintenance.retain(Commits.load(path), request);
      case "footer" -> Maintenance.footer(Commits.load(path), request.get("file").asText());
      case "plan" -> Scans.plan(Commits.load(path), request);
      case "rows" -> Scans.rows(Commits.load(path), request);
      case "totals" -> Scans.totals(Commits.load(path), request);
      case "groups" -> History.groups(Commits.load(path));
      case "appends" -> History.appends(Commits.load(path), request);
      case "as_of" -> History.asOf(Commits.load(path), request);
      case "roll_back" -> History.rollBack(Commits.load(path), request);
      case "decorate" -> History.decorate(Commits.load(path));
      case "constants" -> History.constants(Commits.load(path));
      case "residuals" -> Residuals.of(request);
      case "update" -> Rest.update(path, request.get("body").asText());
      default -> throw new IllegalArgumentException("unknown request " + request);
    };
  }
}
