package org.apache.iceberg;

import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.ExpressionParser;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.ResidualEvaluator;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.types.Type;

/** What Java leaves of a filter for a partition. */
final class Residuals {
  /** For each filter, its residual in the partition of each value of the spec's one field. */
  static List<List<String>> of(JsonNode request) {
    Schema schema = SchemaParser.fromJson(request.get("schema"));
    PartitionSpec spec = PartitionSpecParser.fromJson(schema, request.get("spec"));
    Type type = spec.partitionType().fields().get(0).type();
    List<List<String>> all = new ArrayList<>();
    for (JsonNode json : request.get("filters")) {
      Expression filter = Expressions.rewriteNot(ExpressionParser.fromJson(json.asText(), schema));
      ResidualEvaluator evaluator = ResidualEvaluator.of(spec, filter, true);
      List<String> residuals = new ArrayList<>();
      for (JsonNode value : request.get("partitions")) {
        PartitionData partition = new PartitionData(spec.partitionType());
        partition.set(0, SingleValueParser.fromJson(type, value));
        residuals.add(ExpressionParser.toJson(evaluator.residualFor(partition)));
      }
      all.add(residuals);
    }
    return all;
  }
}
