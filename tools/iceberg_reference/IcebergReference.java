import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.encryption.EncryptedFiles;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.puffin.Puffin;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.iceberg.util.ByteBuffers;
import org.apache.iceberg.util.DateTimeUtil;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.signer.Aws4Signer;
import software.amazon.awssdk.auth.signer.params.Aws4SignerParams;
import software.amazon.awssdk.http.ContentStreamProvider;
import software.amazon.awssdk.http.SdkHttpFullRequest;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.regions.Region;

/** Iceberg's Java library as a peer: a request on each line of input, and a reply to each. */
public class IcebergReference {
  static final ObjectMapper JSON = new ObjectMapper();
  static final Map<JsonNode, Catalog> CATALOGS = new HashMap<>();
  static RewriteFiles prepared;

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      Map<String, Object> reply = new HashMap<>();
      try {
        reply.put("result", handle(JSON.readTree(line)));
      } catch (Exception failure) {
        var trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        reply.put("error", trace.toString().replaceAll("((?:\n\t.*){3})(?:\n\t.*)*", "$1"));
      }
      System.out.println(JSON.writeValueAsString(reply));
    }
    System.exit(0);
  }

  @SuppressWarnings("unchecked")
  static Object handle(JsonNode request) throws Exception {
    String action = request.get("action").asText();
    if (action.equals("sign")) return sign(request.get("catalog"), request);
    Catalog catalog =
        CATALOGS.computeIfAbsent(
            request.get("catalog"),
            options ->
                CatalogUtil.buildIcebergCatalog(
                    "lake", JSON.convertValue(options, Map.class), new Configuration()));
    if (action.equals("serve")) return serve(catalog);
    try {
      var name = TableIdentifier.parse(request.get("table").asText());
      if (action.equals("create")) {
        Schema schema = SchemaParser.fromJson(request.get("schema"));
        PartitionSpec spec = PartitionSpecParser.fromJson(schema, request.get("spec"));
        catalog.createTable(name, schema, spec, JSON.convertValue(request.get("properties"), Map.class));
        return null;
      }
      return act(action, catalog.loadTable(name), request);
    } finally {
      // While it is open, it holds a lock on an SQLite file.
      if (catalog instanceof JdbcCatalog jdbc && !action.equals("prepare-compaction")) {
        CATALOGS.remove(request.get("catalog"));
        jdbc.close();
      }
    }
  }

  static Object act(String action, Table table, JsonNode request) throws Exception {
    switch (action) {
      case "locate":
        return ((BaseTable) table).operations().current().metadataFileLocation();
      case "read":
        return read(table, request);
      case "write":
        return new IcebergWriter(table, request).write(request);
      case "alter":
        new IcebergWriter(table, request).alter(request);
        break;
      case "prepare-compaction":
        prepared = prepareCompaction(table);
        break;
      case "commit-compaction":
        prepared.commit();
        break;
      case "delete-first-rows":
        deleteFirstRows(table);
        break;
      case "expire":
        table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).cleanExpiredMetadata(true).commit();
        break;
      case "count-blobs":
        int blobs = 0;
        for (StatisticsFile file : table.statisticsFiles()) {
          try (var reader = Puffin.read(table.io().newInputFile(file.path())).build()) {
            blobs += reader.fileMetadata().blobs().size();
          }
        }
        return blobs;
      default:
        throw new IllegalArgumentException(action);
    }
    return null;
  }

  /** Puts the library's own REST server in front of a catalog, and gives its URL. */
  static String serve(Catalog catalog) throws Exception {
    var server = new Server(new InetSocketAddress("127.0.0.1", 0));
    var context = new ServletContextHandler();
    context.addServlet(
        new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    server.setHandler(context);
    server.start();
    return "http://127.0.0.1:" + server.getURI().getPort();
  }

  /** The Authorization header that the AWS SDK gives a request, at the time in its headers. */
  @SuppressWarnings("deprecation")
  static String sign(JsonNode keys, JsonNode request) {
    var unsigned =
        SdkHttpFullRequest.builder()
            .method(SdkHttpMethod.fromValue(request.get("method").asText()))
            .uri(URI.create(request.get("url").asText()))
            .contentStreamProvider(ContentStreamProvider.fromUtf8String(request.get("body").asText()));
    JsonNode headers = request.get("headers");
    headers.fieldNames().forEachRemaining(name -> unsigned.putHeader(name, headers.get(name).asText()));
    var format = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX");
    var time = OffsetDateTime.parse(headers.get("x-amz-date").asText(), format);
    var parameters =
        Aws4SignerParams.builder()
            .awsCredentials(
                AwsSessionCredentials.create(
                    keys.get("id").asText(), keys.get("secret").asText(), keys.get("token").asText()))
            .signingName(keys.get("service").asText())
            .signingRegion(Region.of(keys.get("region").asText()))
            .signingClockOverride(Clock.fixed(time.toInstant(), time.getOffset()));
    var signed = Aws4Signer.create().sign(unsigned.build(), parameters.build());
    return signed.firstMatchingHeader("Authorization").orElseThrow();
  }

  static List<Object> read(Table table, JsonNode request) throws Exception {
    var scan = IcebergGenerics.read(table);
    if (request.has("branch")) {
      scan = scan.useSnapshot(table.snapshot(request.get("branch").asText()).snapshotId());
    }
    if (request.has("snapshot")) scan = scan.useSnapshot(request.get("snapshot").asLong());
    if (request.has("lineage")) {
      scan = scan.project(MetadataColumns.schemaWithRowLineage(table.schema()));
    }
    if (request.has("column")) {
      Object value = JSON.treeToValue(request.get("equals"), Object.class);
      scan = scan.where(Expressions.equal(request.get("column").asText(), value));
    }
    List<Object> rows = new ArrayList<>();
    try (CloseableIterable<Record> records = scan.build()) {
      for (Record record : records) {
        var row = (Map<?, ?>) plain(record);
        // The reader leaves in what it needed to apply position deletes.
        row.remove("_pos");
        rows.add(row);
      }
    }
    return rows;
  }

  /** Times are counts of days or microseconds, bytes are hex, and a map is a list of pairs. */
  static Object plain(Object value) {
    if (value instanceof Record record) {
      Map<String, Object> fields = new LinkedHashMap<>();
      record.struct().fields().forEach(f -> fields.put(f.name(), plain(record.getField(f.name()))));
      return fields;
    }
    if (value instanceof List<?> list) return list.stream().map(each -> plain(each)).toList();
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .map(entry -> new Object[] {plain(entry.getKey()), plain(entry.getValue())})
          .toList();
    }
    if (value instanceof LocalDate date) return date.toEpochDay();
    if (value instanceof LocalTime time) return DateTimeUtil.microsFromTime(time);
    if (value instanceof LocalDateTime time) return DateTimeUtil.microsFromTimestamp(time);
    if (value instanceof OffsetDateTime time) return DateTimeUtil.microsFromTimestamptz(time);
    if (value instanceof UUID uuid) return uuid.toString().replace("-", "");
    if (value instanceof BigDecimal number) return number.toPlainString();
    if (value instanceof ByteBuffer bytes) return plain(ByteBuffers.toByteArray(bytes));
    if (value instanceof byte[] bytes) return HexFormat.of().formatHex(bytes);
    return value;
  }

  static EncryptedOutputFile newFile(Table table) {
    String path = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
    return EncryptedFiles.plainAsEncryptedOutput(table.io().newOutputFile(path));
  }

  /** Rewrites every data file, and keeps the sequence number that it read at, as Spark does. */
  static RewriteFiles prepareCompaction(Table table) throws Exception {
    Snapshot read = table.currentSnapshot();
    RewriteFiles rewrite =
        table
            .newRewrite()
            .validateFromSnapshot(read.snapshotId())
            .dataSequenceNumber(read.sequenceNumber());
    try (var tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) rewrite.deleteFile(task.file());
    }
    var factory = new GenericAppenderFactory(table.schema(), table.spec());
    var wrapper = new InternalRecordWrapper(table.schema().asStruct());
    Map<PartitionKey, DataWriter<Record>> writers = new HashMap<>();
    try (CloseableIterable<Record> records = IcebergGenerics.read(table).build()) {
      for (Record record : records) {
        var partition = new PartitionKey(table.spec(), table.schema());
        partition.partition(wrapper.wrap(record));
        writers
            .computeIfAbsent(
                partition, key -> factory.newDataWriter(newFile(table), FileFormat.PARQUET, key))
            .write(record);
      }
    }
    for (DataWriter<Record> writer : writers.values()) {
      writer.close();
      rewrite.addFile(writer.toDataFile());
    }
    return rewrite;
  }

  /** Deletes the first row of each data file, all by one file. The table has no partitions. */
  static void deleteFirstRows(Table table) throws Exception {
    Set<String> paths = new HashSet<>();
    try (var tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) paths.add(task.file().location());
    }
    var writer =
        new GenericAppenderFactory(table.schema(), table.spec())
            .newPosDeleteWriter(newFile(table), FileFormat.PARQUET, null);
    try (writer) {
      paths.stream().sorted().forEach(p -> writer.write(PositionDelete.<Record>create().set(p, 0)));
    }
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
  }
}
