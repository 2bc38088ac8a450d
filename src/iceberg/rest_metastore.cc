#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/s3_options.h"
#include "base/text.h"
#include "iceberg/catalog_options.h"
#include "iceberg/metastore.h"
#include "iceberg/rest_client.h"

namespace moulin::iceberg {
namespace {

using Json = nlohmann::json;

constexpr int kNotFound = 404;
constexpr int kConflict = 409;

std::string ToText(const Json& json) {
  try {
    return json.dump();
  } catch (const Json::type_error&) {
    throw UserError("A name, path or property is not valid UTF-8.");
  }
}

void AddStrings(const Json& object, OptionMap& options) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_string()) options[key] = value;
  }
}

// How a table's files are reached, as the catalog last told. Thread-safe.
class VendedAccess {
 public:
  VendedAccess(const Clock& clock, std::shared_ptr<RestClient> client, std::string table_path)
      : clock_(clock), client_(std::move(client)), table_path_(std::move(table_path)) {}

  void Note(Json& loaded) {
    OptionMap vended;
    AddStrings(loaded["config"], vended);
    const std::string location = JoinPath(loaded.at("metadata").value("location", ""), "");
    const Json* best = nullptr;
    for (const Json& credential : loaded["storage-credentials"]) {
      const std::string prefix = credential.at("prefix");
      if (location.starts_with(prefix) && (best == nullptr || prefix > best->at("prefix")))
        best = &credential;
    }
    if (best != nullptr) AddStrings(best->at("config"), vended);
    if (vended["s3.remote-signing-enabled"] == "true" && !kS3AccessKey.IsSet(vended) &&
        !kS3AccessKey.IsSet(client_->options())) {
      throw UserError(
          "The catalog asks for remote signing, which is not supported. Have it vend "
          "credentials, or give '{}'.",
          kS3AccessKey.key);
    }
    constexpr int64_t kAssumedLifeMillis = 15 * 60'000;
    const int64_t now = clock_.NowMillis();
    const auto expiry = ParseInt64(vended["s3.session-token-expires-at-ms"]);
    const std::lock_guard lock(mutex_);
    options_ = ChooseS3Options(vended, client_->options());
    renew_at_millis_ =
        !expiry && !kS3SessionToken.IsSet(vended)
            ? kMaxTime
            : now + std::max((expiry.value_or(now + kAssumedLifeMillis) - now) / 2, kRetryMillis);
  }

  // While the catalog is down, the old keys are the best that there are.
  OptionMap Current() {
    std::unique_lock lock(mutex_);
    if (clock_.NowMillis() < renew_at_millis_) return *options_;
    if (options_) renew_at_millis_ = clock_.NowMillis() + kRetryMillis;
    const bool has_keys = options_.has_value();
    lock.unlock();
    try {
      Json loaded = client_->Parse(client_->Send("GET", table_path_), "renew storage credentials");
      Note(loaded);
    } catch (const std::exception&) {
      if (!has_keys) throw CurrentError();
    }
    lock.lock();
    return *options_;
  }

 private:
  static constexpr int64_t kRetryMillis = 1000;

  const Clock& clock_;
  const std::shared_ptr<RestClient> client_;
  const std::string table_path_;
  std::mutex mutex_;
  std::optional<OptionMap> options_;
  int64_t renew_at_millis_ = kMinTime;
};

class RestMetastore final : public Metastore {
 public:
  RestMetastore(const Environment& environment, const OptionMap& options)
      : environment_(environment),
        client_(std::make_shared<RestClient>(environment.clock, options)) {
    if (const std::optional<std::string> base = kBaseNamespace.Find(options)) {
      for (const std::string_view level : SplitText(*base, '.')) base_.emplace_back(level);
    }
  }

  std::shared_ptr<Storage> StorageOf(const TableId& id) override {
    return environment_.storage.WithOptions([access = AccessTo(id)] { return access->Current(); });
  }

  std::vector<std::string> ListNamespaces() override {
    return List(base_.empty() ? "namespaces?" : fmt::format("namespaces?parent={}&", Escape(base_)),
                "namespaces", [](const Json& levels) { return levels.back(); });
  }

  void CreateNamespace(const std::string& database, const OptionMap& properties) override {
    Change("POST", "namespaces", {{"namespace", LevelsOf(database)}, {"properties", properties}},
           "create the database " + database, kConflict);
  }

  void DropNamespace(const std::string& database) override {
    Change("DELETE", PathOf(database), {}, "drop the database " + database, kNotFound);
  }

  std::vector<std::string> ListTables(const std::string& database) override {
    return List(PathOf(database) + "/tables?", "identifiers",
                [](const Json& identifier) { return identifier.at("name"); });
  }

  std::optional<TableMetadata> Find(const TableId& id) override {
    const HttpResponse response = client_->Send("GET", PathOf(id));
    if (response.status == kNotFound) return std::nullopt;
    Json loaded = client_->Parse(response, "load " + id.ToString());
    return Understanding([&] {
      AccessTo(id)->Note(loaded);
      return TableMetadata::FromJson(std::move(loaded["metadata"]),
                                     loaded.value("metadata-location", id.ToString()));
    });
  }

  bool Create(const TableId& id, const TableSchema& schema, const PartitionSpec& spec,
              const OptionMap& properties, const std::optional<std::string>& location) override {
    Json request = {{"name", id.table},
                    {"schema", schema.ToJson()},
                    {"partition-spec", {{"spec-id", spec.id}, {"fields", spec.FieldsToJson()}}},
                    {"stage-create", false},
                    {"properties", properties}};
    if (location) request["location"] = *location;
    return AddTable(id, "tables", request);
  }

  bool Register(const TableId& id, const std::string& metadata_file) override {
    return AddTable(id, "register", {{"name", id.table}, {"metadata-location", metadata_file}});
  }

  void Rename(const TableId& from, const TableId& to) override {
    const auto identifier = [&](const TableId& id) {
      return Json{{"namespace", LevelsOf(id.database)}, {"name", id.table}};
    };
    Change("POST", "tables/rename", {{"source", identifier(from)}, {"destination", identifier(to)}},
           "rename " + from.ToString());
  }

  void Drop(const TableId& id) override {
    Change("DELETE", PathOf(id), {}, "drop " + id.ToString(), kNotFound);
  }

  bool Commit(const TableId& id, const TableMetadata& base, const TableChange& change) override {
    const Json request = {
        {"identifier", {{"namespace", LevelsOf(id.database)}, {"name", id.table}}},
        {"requirements", base.RequirementsFor(change)},
        {"updates", base.UpdatesFor(change)}};
    try {
      return Change("POST", PathOf(id), request, "commit to " + id.ToString(), kConflict);
    } catch (const Error& error) {
      // No requirement can name the format version, or the sequence number, which a commit to
      // another branch takes. Some servers then call the request bad, and not a conflict.
      if (error.kind() == ErrorKind::kUser && change.snapshot) {
        const TableMetadata now = Load(id);
        if (now.FindSnapshot(change.snapshot->id) != nullptr) return true;
        if (now.last_sequence_number() != base.last_sequence_number() ||
            now.format_version() != base.format_version())
          return false;
      }
      throw;
    }
  }

 private:
  template <typename Read>
  std::invoke_result_t<Read> Understanding(Read&& read) const {
    try {
      return read();
    } catch (const Json::exception& error) {
      throw CorruptionError("A reply of the catalog at {} is malformed: {}",
                            kCatalogUri.Get(client_->options()), error.what());
    }
  }

  bool AddTable(const TableId& id, const std::string& route, const Json& request) {
    if (client_->Send("GET", PathOf(id.database)).status == kNotFound)
      CreateNamespace(id.database, {});
    return Change("POST", PathOf(id.database) + "/" + route, request, "create " + id.ToString(),
                  kConflict);
  }

  // False if the reply has the status `refusal`.
  bool Change(const std::string& method, const std::string& path, const Json& body,
              std::string_view action, int refusal = 0) {
    const HttpResponse response = client_->Send(method, path, body.is_null() ? "" : ToText(body));
    if (response.status / 100 == 2) return true;
    if (response.status == refusal) return false;
    throw client_->Failure(response, action, /*changes=*/true);
  }

  // `path` ends where a parameter can follow.
  std::vector<std::string> List(std::string path, const char* key,
                                const std::function<Json(const Json&)>& name_of) {
    if (const std::optional<int64_t> size = kRestPageSize.Find(client_->options()))
      path += fmt::format("pageSize={}&", *size);
    std::vector<std::string> names;
    std::string token;
    do {
      const HttpResponse response =
          client_->Send("GET", path + "pageToken=" + EscapeUrlPart(token));
      // The default database is made only with its first table.
      if (response.status == kNotFound && token.empty() && key == std::string_view("identifiers"))
        break;
      Json page = client_->Parse(response, fmt::format("list {}", key));
      Understanding([&] {
        for (const Json& item : page[key]) names.push_back(name_of(item));
      });
      token = page["next-page-token"].is_string() ? page["next-page-token"] : "";
    } while (!token.empty());
    std::ranges::sort(names);
    return names;
  }

  std::vector<std::string> LevelsOf(const std::string& database) const {
    std::vector<std::string> levels = base_;
    levels.push_back(database);
    return levels;
  }

  std::string Escape(const std::vector<std::string>& levels) const {
    const auto given = client_->options().find("namespace-separator");
    const std::string separator = given == client_->options().end() ? "%1F" : given->second;
    std::string text;
    for (const std::string& level : levels) text += (text.empty() ? "" : separator) + PartOf(level);
    return text;
  }

  // A URL has no way to escape these, and would lead elsewhere.
  static std::string PartOf(const std::string& name) {
    if (name.empty() || name == "." || name == "..")
      throw UserError("'{}' can't be a name in a REST catalog.", name);
    return EscapeUrlPart(name);
  }

  std::string PathOf(const std::string& database) const {
    return "namespaces/" + Escape(LevelsOf(database));
  }
  std::string PathOf(const TableId& id) const {
    return PathOf(id.database) + "/tables/" + PartOf(id.table);
  }

  const std::shared_ptr<VendedAccess>& AccessTo(const TableId& id) {
    std::shared_ptr<VendedAccess>& access = access_[PathOf(id)];
    if (!access) access = std::make_shared<VendedAccess>(environment_.clock, client_, PathOf(id));
    return access;
  }

  const Environment& environment_;
  std::shared_ptr<RestClient> client_;
  std::vector<std::string> base_;
  std::map<std::string, std::shared_ptr<VendedAccess>> access_;
};

}  // namespace

std::unique_ptr<Metastore> OpenRestMetastore(const Environment& environment,
                                             const OptionMap& options) {
  return std::make_unique<RestMetastore>(environment, options);
}

}  // namespace moulin::iceberg
