#include <array>
#include <limits>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/files/record_json.h>
#include <hindsight/io/stored/manifest.h>

namespace hindsight {
namespace {

constexpr std::string_view kFormatName = "hindsight-dataset";
constexpr std::string_view kOwnChecksumStart = R"("manifest_checksum": ")";
constexpr std::string_view kBlankChecksum = "0000000000000000";

constexpr std::array<std::pair<RowType, std::string_view>, 3> kFeatureTypeNames = {
    {{RowType::kFp32, "fp32"}, {RowType::kFp16, "fp16"}, {RowType::kBf16, "bf16"}}};

// The text with its own checksum set: the hash that it has while that is blank.
std::string with_own_checksum(std::string text) {
  const size_t key = text.rfind(kOwnChecksumStart);
  if (key == std::string::npos) return {};
  const size_t at = key + kOwnChecksumStart.size();
  text.replace(at, kBlankChecksum.size(), kBlankChecksum);
  return text.replace(at, kBlankChecksum.size(), hash_text(text));
}

template <typename T>
RecordJson value_or_null(const std::optional<T>& value) {
  return value ? RecordJson(*value) : RecordJson();
}

RecordJson manifest_to_json(const Manifest& manifest) {
  const DatasetFacts& facts = manifest.facts;
  RecordJson json;
  json["format"] = kFormatName;
  json["version"] = StoredDataset::kFormatVersion;
  json["nodes"] = facts.nodes;
  json["edges"] = facts.edges;
  json["loops"] = facts.loops;
  json["isolated"] = facts.isolated;
  json["weighted"] = facts.weighted;
  if (facts.attribute_width > 0) json["attribute_width"] = facts.attribute_width;
  json["directed"] = facts.directed;
  json["symmetric"] = facts.symmetric;
  json["feature_width"] = facts.feature_width;
  if (!facts.column_names.empty()) json["column_names"] = facts.column_names;
  json["feature_entries"] = value_or_null(facts.feature_entries);
  for (const auto& [type, name] : kFeatureTypeNames) {
    if (type == facts.feature_type) json["feature_type"] = name;
  }
  if (facts.id_feature_width > 0) json["id_feature_width"] = facts.id_feature_width;
  json["normalized"] = facts.normalized;
  if (!facts.feature_bases.empty()) json["feature_bases"] = facts.feature_bases;
  if (manifest.has_moments) json["feature_moments"] = true;
  if (manifest.rowless > 0) json["rowless"] = manifest.rowless;
  json["clusters"] = manifest.clusters;
  json["cut"]["method"] = facts.cut.method;
  json["cut"]["parts"] = facts.cut.parts;
  json["cut"]["seed"] = facts.cut.seed;
  json["classes"] = manifest.classes;
  json["multi_label"] = manifest.multi_label;
  json["label_names"] = manifest.label_names;
  if (manifest.ranked) json["ranked"] = true;
  if (manifest.node_name_bytes > 0) json["node_name_bytes"] = manifest.node_name_bytes;
  json["split_seed"] = value_or_null(manifest.split_seed);
  for (const auto& [name, file] : manifest.files) {
    json["files"][name]["bytes"] = file.bytes;
    json["files"][name]["checksum"] = file.checksum;
  }
  json["checksum"] = facts.checksum;
  json["manifest_checksum"] = kBlankChecksum;
  return json;
}

// The default keeps a count times an element's bytes from overflowing.
int64_t read_count(const RecordJson& json, const char* key, int64_t most = int64_t{1} << 59) {
  const auto count = json.at(key).get<int64_t>();
  require_range<int64_t>(key, count, 0, most);
  return count;
}

RowType read_feature_type(const std::string& text) {
  for (const auto& [type, name] : kFeatureTypeNames) {
    if (name == text) return type;
  }
  throw InputError("feature_type is '{}'", printable(text));
}

Manifest manifest_from_json(const RecordJson& json) {
  constexpr int64_t kMostIds = std::numeric_limits<NodeId>::max() - 1;
  Manifest manifest;
  DatasetFacts& facts = manifest.facts;
  facts.nodes = static_cast<NodeId>(read_count(json, "nodes", kMostIds));
  facts.edges = read_count(json, "edges");
  facts.loops = read_count(json, "loops", facts.edges);
  facts.isolated = static_cast<NodeId>(read_count(json, "isolated", facts.nodes));
  json.at("weighted").get_to(facts.weighted);
  if (json.contains("attribute_width")) {
    facts.attribute_width = read_count(json, "attribute_width", kMostAttributeColumns);
  }
  json.at("directed").get_to(facts.directed);
  json.at("symmetric").get_to(facts.symmetric);
  facts.feature_width = read_count(json, "feature_width", kMostIds);
  if (json.contains("column_names")) json.at("column_names").get_to(facts.column_names);
  if (!json.at("feature_entries").is_null()) {
    facts.feature_entries = read_count(json, "feature_entries");
  }
  facts.feature_type = read_feature_type(json.at("feature_type").get<std::string>());
  if (json.contains("id_feature_width")) {
    facts.id_feature_width = read_count(json, "id_feature_width", kMostIds);
  }
  json.at("normalized").get_to(facts.normalized);
  if (json.contains("feature_bases")) json.at("feature_bases").get_to(facts.feature_bases);
  if (!facts.feature_bases.empty() && std::ssize(facts.feature_bases) != facts.feature_width)
    throw InputError("feature_bases does not have one for each column");
  manifest.has_moments = json.value("feature_moments", false);
  if (json.contains("rowless")) manifest.rowless = read_count(json, "rowless", facts.nodes);
  manifest.clusters = read_count(json, "clusters", facts.nodes);
  json.at("cut").at("method").get_to(facts.cut.method);
  json.at("cut").at("parts").get_to(facts.cut.parts);
  json.at("cut").at("seed").get_to(facts.cut.seed);
  manifest.classes = read_count(json, "classes", kMostIds + 1);
  json.at("multi_label").get_to(manifest.multi_label);
  json.at("label_names").get_to(manifest.label_names);
  manifest.ranked = json.value("ranked", false);
  if (json.contains("node_name_bytes")) {
    manifest.node_name_bytes = read_count(json, "node_name_bytes");
  }
  if (!json.at("split_seed").is_null()) manifest.split_seed = json.at("split_seed").get<uint64_t>();
  for (const auto& [name, file] : json.at("files").items()) {
    manifest.files[name] = {read_count(file, "bytes"), file.at("checksum").get<std::string>()};
  }
  json.at("checksum").get_to(facts.checksum);
  return manifest;
}

}  // namespace

void write_manifest(const Manifest& manifest, const std::filesystem::path& folder) {
  std::string text;
  try {
    text = with_own_checksum(manifest_to_json(manifest).dump(2) + '\n');
  } catch (const RecordJson::type_error&) {
    throw InputError("cannot store the label names: one is not UTF-8; convert them");
  }
  write_file_atomically(folder / kManifestFile, [&](std::ostream& out) { out << text; });
}

Manifest read_manifest(const std::filesystem::path& folder, std::string_view remedy) {
  const std::string name = (folder / kManifestFile).string();
  std::error_code error;
  if (!std::filesystem::exists(name, error) && !error) {
    throw InputError("{} is missing; {}", name, remedy);
  }
  const std::string text = InputFile(name).read_all();
  int64_t version = 0;
  try {
    const RecordJson json = RecordJson::parse(text);
    if (json.at("format").get<std::string>() != kFormatName) {
      throw InputError("its format is not {}", kFormatName);
    }
    version = read_count(json, "version");
    if (version <= StoredDataset::kFormatVersion) {
      if (with_own_checksum(text) != text) throw InputError("it does not match its checksum");
      return manifest_from_json(json);
    }
  } catch (const RecordJson::exception& fault) {
    throw InputError("{} is damaged: {}; {}", name, printable(fault.what()), remedy);
  } catch (const InputError& fault) {
    throw InputError("{} is damaged: {}; {}", name, fault.what(), remedy);
  }
  throw InputError("{} has format version {}, but this Hindsight reads up to {}; update it, or {}",
                   name, version, StoredDataset::kFormatVersion, remedy);
}

}  // namespace hindsight
