import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import org.apache.iceberg.*;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.encryption.EncryptedFiles;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/** Changes a table in each of the ways that an engine can. Rows are known by their column "id". */
class IcebergWriter {
  final Table table;
  final FileFormat format;

  IcebergWriter(Table table, JsonNode request) {
    this.table = table;
    format = FileFormat.fromString(request.path("format").asText("parquet"));
  }

  /** Adds "rows", and deletes the rows with the "ids" in the manner of "by". */
  long write(JsonNode request) throws Exception {
    List<Record> rows = new ArrayList<>();
    for (JsonNode row : request.path("rows")) rows.add((Record) parse(table.schema().asStruct(), row));
    Set<Long> ids = new HashSet<>();
    request.path("ids").forEach(id -> ids.add(id.asLong()));
    String by = request.path("by").asText("");
    if (by.isEmpty()) {
      AppendFiles append = table.newAppend().toBranch(request.path("branch").asText("main"));
      dataFiles(rows).forEach(append::appendFile);
      append.commit();
    } else if (by.equals("rewriting")) {
      copyOnWrite(ids, rows);
    } else {
      if (by.equals("equality")) addSpecWithoutFields();
      RowDelta delta = table.newRowDelta().validateFromSnapshot(table.currentSnapshot().snapshotId());
      dataFiles(rows).forEach(delta::addRows);
      if (by.equals("equality")) delta.addDeletes(equalityDeletes(ids));
      else deletePositions(ids, delta);
      delta.commit();
    }
    return table.snapshot(request.path("branch").asText("main")).snapshotId();
  }

  void alter(JsonNode request) {
    String name = request.path("name").asText();
    Type type = request.has("type") ? Types.fromTypeName(request.get("type").asText()) : null;
    switch (request.get("change").asText()) {
      case "add" -> {
        Object value = SingleValueParser.fromJson(type, request.get("default"));
        var literal = value == null ? null : Expressions.lit(value);
        String parent = request.path("parent").asText(null);
        table.updateSchema().addColumn(parent, name, type, null, literal).commit();
      }
      case "rename" -> table.updateSchema().renameColumn(name, request.get("to").asText()).commit();
      case "widen" -> table.updateSchema().updateColumn(name, type.asPrimitiveType()).commit();
      case "drop" -> table.updateSchema().deleteColumn(name).commit();
      case "bucket" -> table.updateSpec().addField(Expressions.bucket(name, 3)).commit();
      case "roll-back" -> table.manageSnapshots().rollbackTo(request.get("to").asLong()).commit();
      default -> throw new IllegalArgumentException(request.toString());
    }
  }

  /** A map is a list of pairs. Other values are in the specification's JSON form. */
  static Object parse(Type type, JsonNode json) {
    if (json == null || json.isNull()) return null;
    if (type instanceof Types.StructType struct) {
      Record record = GenericRecord.create(struct);
      struct.fields().forEach(f -> record.setField(f.name(), parse(f.type(), json.get(f.name()))));
      return record;
    }
    if (type instanceof Types.ListType list) {
      List<Object> items = new ArrayList<>();
      json.forEach(item -> items.add(parse(list.elementType(), item)));
      return items;
    }
    if (type instanceof Types.MapType map) {
      Map<Object, Object> entries = new LinkedHashMap<>();
      json.forEach(e -> entries.put(parse(map.keyType(), e.get(0)), parse(map.valueType(), e.get(1))));
      return entries;
    }
    Object value = SingleValueParser.fromJson(type, json);
    if (type instanceof Types.TimestampNanoType nanos) {
      return nanos.shouldAdjustToUTC()
          ? java.time.OffsetDateTime.parse(json.asText())
          : java.time.LocalDateTime.parse(json.asText());
    }
    return GenericDataUtil.internalToGeneric(type, value);
  }

  EncryptedOutputFile newFile() {
    String name = format.addExtension(UUID.randomUUID().toString());
    String path = table.locationProvider().newDataLocation(name);
    return EncryptedFiles.plainAsEncryptedOutput(table.io().newOutputFile(path));
  }

  List<DataFile> dataFiles(List<Record> rows) throws Exception {
    var factory = new GenericAppenderFactory(table.schema(), table.spec()).setAll(table.properties());
    var wrapper = new InternalRecordWrapper(table.schema().asStruct());
    Map<PartitionKey, DataWriter<Record>> writers = new HashMap<>();
    for (Record row : rows) {
      var partition = new PartitionKey(table.spec(), table.schema());
      partition.partition(wrapper.wrap(row));
      writers.computeIfAbsent(partition, key -> factory.newDataWriter(newFile(), format, key)).write(row);
    }
    List<DataFile> files = new ArrayList<>();
    for (DataWriter<Record> writer : writers.values()) {
      writer.close();
      files.add(writer.toDataFile());
    }
    return files;
  }

  void addSpecWithoutFields() {
    if (table.specs().values().stream().anyMatch(spec -> spec.fields().isEmpty())) return;
    TableOperations operations = ((BaseTable) table).operations();
    TableMetadata base = operations.current();
    var spec = PartitionSpec.builderFor(table.schema()).build();
    operations.commit(base, TableMetadata.buildFrom(base).addPartitionSpec(spec).build());
    table.refresh();
  }

  DeleteFile equalityDeletes(Set<Long> ids) throws Exception {
    Schema key = table.schema().select("id");
    var spec = table.specs().values().stream().filter(each -> each.fields().isEmpty()).findAny();
    int[] fields = {key.columns().get(0).fieldId()};
    var writer =
        new GenericAppenderFactory(table.schema(), spec.orElseThrow(), fields, key, null)
            .newEqDeleteWriter(newFile(), format, null);
    try (writer) {
      ids.forEach(id -> writer.write(GenericRecord.create(key).copy("id", id)));
    }
    return writer.toDeleteFile();
  }

  /** The live rows of each data file, by their positions. */
  Map<String, Map<Long, Record>> liveRows() throws Exception {
    var place = new Schema(MetadataColumns.FILE_PATH, MetadataColumns.ROW_POSITION);
    Map<String, Map<Long, Record>> files = new HashMap<>();
    try (var rows = IcebergGenerics.read(table).project(TypeUtil.join(table.schema(), place)).build()) {
      for (Record found : rows) {
        Record row = GenericRecord.create(table.schema());
        table.schema().columns().forEach(c -> row.setField(c.name(), found.getField(c.name())));
        files
            .computeIfAbsent(found.getField("_file").toString(), path -> new TreeMap<>())
            .put((Long) found.getField("_pos"), row);
      }
    }
    return files;
  }

  record Hit(FileScanTask task, Map<Long, Record> rows, Set<Long> positions) {}

  List<Hit> find(Set<Long> ids) throws Exception {
    var live = liveRows();
    List<Hit> hits = new ArrayList<>();
    try (var tasks = table.newScan().planFiles()) {
      for (FileScanTask task : tasks) {
        var hit = new Hit(task, live.getOrDefault(task.file().location(), Map.of()), new TreeSet<>());
        hit.rows.forEach((at, row) -> {
          if (ids.contains(row.getField("id"))) hit.positions.add(at);
        });
        if (!hit.positions.isEmpty()) hits.add(hit);
      }
    }
    return hits;
  }

  void copyOnWrite(Set<Long> ids, List<Record> rows) throws Exception {
    OverwriteFiles overwrite = table.newOverwrite();
    for (Hit hit : find(ids)) {
      overwrite.deleteFile(hit.task.file());
      hit.rows.forEach((at, row) -> {
        if (!hit.positions.contains(at)) rows.add(row);
      });
    }
    dataFiles(rows).forEach(overwrite::addFile);
    overwrite.commit();
  }

  void deletePositions(Set<Long> ids, RowDelta delta) throws Exception {
    var puffins = OutputFileFactory.builderFor(table, 0, 0).format(FileFormat.PUFFIN).build();
    for (Hit hit : find(ids)) {
      DataFile file = hit.task.file();
      if (TableUtil.formatVersion(table) < 3) {
        var writer =
            new GenericAppenderFactory(table.schema(), hit.task.spec())
                .newPosDeleteWriter(newFile(), format, file.partition());
        try (writer) {
          hit.positions.forEach(at -> writer.write(PositionDelete.<Record>create().set(file.location(), at)));
        }
        delta.addDeletes(writer.toDeleteFile());
        continue;
      }
      // A vector takes the place of the file's earlier one.
      var writer = new BaseDVFileWriter(puffins, path -> null);
      try (writer) {
        for (long at = 0; at < file.recordCount(); at++) {
          if (hit.positions.contains(at) || !hit.rows.containsKey(at)) {
            writer.delete(file.location(), at, hit.task.spec(), file.partition());
          }
        }
      }
      writer.result().deleteFiles().forEach(delta::addDeletes);
      for (DeleteFile old : hit.task.deletes()) {
        if (old.format() == FileFormat.PUFFIN) delta.removeDeletes(old);
      }
    }
  }
}
