#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/arrow/arrow_table.h>
#include <hindsight/io/arrow/column_cells.h>

namespace hindsight::columnar {
namespace {

// The batches of one pass, from all of its streams.
class Batches {
 public:
  Batches(std::string name, NextStream next_stream)
      : name_(std::move(name)), next_stream_(std::move(next_stream)) {
    if (!open_stream()) throw InputError("{} gave no stream of rows", name_);
  }

  const ArrowSchema& schema() { return *schema_; }

  /// It lasts until the next call. Null at the end.
  const ArrowArray* next() {
    while (stream_) {
      check(stream_->get_next(&*stream_, batch_.reset()));
      if (batch_) return &*batch_;
      open_stream();
    }
    return nullptr;
  }

 private:
  bool open_stream() {
    if (!next_stream_(stream_.reset())) return false;
    check(stream_->get_schema(&*stream_, schema_.reset()));
    if (std::string_view(schema_->format) == "+s") return true;
    throw InputError("{} is one column, and no table", name_);
  }

  void check(int status) {
    if (status == 0) return;
    const char* cause = stream_->get_last_error(&*stream_);
    throw InputError("cannot read {}: {}", name_,
                     cause != nullptr ? cause : std::generic_category().message(status));
  }

  std::string name_;
  NextStream next_stream_;
  Owned<ArrowArrayStream> stream_;
  Owned<ArrowSchema> schema_;
  Owned<ArrowArray> batch_;
};

// Where a column of the table comes from.
struct Origin {
  std::string name;
  bool is_index = false;
  std::optional<size_t> field;  ///< Without one, its rows count from `start` by `step`.
  int64_t start = 0;
  int64_t step = 1;
};

// Metadata is a count, and then keys and values that each follow their length.
std::string_view metadata_of(const ArrowSchema& schema, std::string_view key) {
  const char* at = schema.metadata;
  const auto number = [&] {
    int32_t value = 0;
    std::memcpy(&value, std::exchange(at, at + sizeof(value)), sizeof(value));
    return value;
  };
  const auto text = [&] {
    const int32_t length = number();
    return std::string_view(std::exchange(at, at + length), length);
  };
  for (int32_t left = at == nullptr ? 0 : number(); left > 0; --left) {
    const bool found = text() == key;
    if (const std::string_view value = text(); found) return value;
  }
  return {};
}

// Each is the name of a field, or describes a range that is stored nowhere else.
nlohmann::json pandas_index_levels(const ArrowSchema& schema) {
  const auto pandas = nlohmann::json::parse(metadata_of(schema, "pandas"), nullptr, false);
  const auto levels = pandas.find("index_columns");
  return levels != pandas.end() && levels->is_array() ? *levels : nlohmann::json::array();
}

std::optional<Origin> range_index(const nlohmann::json& level, std::optional<int64_t> rows) {
  for (const char* key : {"start", "stop", "step"}) {
    if (!level.contains(key) || !level[key].is_number_integer()) return std::nullopt;
  }
  Origin range{.is_index = true, .start = level["start"], .step = level["step"]};
  if (level.contains("name") && level["name"].is_string()) range.name = level["name"];
  if (range.step == 0 || (range.name.empty() && range.start == 0 && range.step == 1))
    return std::nullopt;
  // The metadata outlives a filter or a slice, after which it is wrong.
  const __int128 span = __int128{level["stop"].get<int64_t>()} - range.start;
  const __int128 length = (span + range.step - (range.step > 0 ? 1 : -1)) / range.step;
  return length == rows.value_or(-1) ? std::optional(range) : std::nullopt;
}

std::vector<Origin> find_origins(const ArrowSchema& schema, std::optional<int64_t> rows) {
  const nlohmann::json levels = pandas_index_levels(schema);
  std::vector<Origin> origins;
  for (int64_t field = 0; field < schema.n_children; ++field) {
    const char* given = schema.children[field]->name;
    const std::string name = given != nullptr ? given : "";
    // These names stay when another program rewrites the file without pandas' metadata.
    const bool unnamed = name.starts_with("__index_level_") || name == "__null_dask_index__";
    const bool listed = std::ranges::count(levels, nlohmann::json(name)) > 0;
    origins.push_back({.name = unnamed ? "" : name, .is_index = unnamed || listed, .field = field});
  }
  for (const nlohmann::json& level : levels) {
    const std::optional<Origin> range = range_index(level, rows);
    if (!range) continue;
    // As set_index(drop=False) leaves it, a column may have the same name.
    if (std::ranges::count(origins, range->name, &Origin::name) == 0) origins.push_back(*range);
  }
  std::ranges::stable_partition(origins, &Origin::is_index);
  return origins;
}

struct DescribedSource {
  ArrowSource source;
  int64_t fields = 0;
  std::vector<Origin> origins;

  // At least one, which tells how many rows there are.
  std::vector<size_t> fields_of(std::span<const size_t> columns) const {
    std::vector<size_t> found;
    for (const size_t column : columns) {
      if (const std::optional<size_t> field = origins[column].field) found.push_back(*field);
    }
    std::ranges::sort(found);
    return found.empty() && fields > 0 ? std::vector<size_t>{0} : found;
  }
};

class ArrowRows final : public table::Rows {
 public:
  ArrowRows(std::shared_ptr<const DescribedSource> table, std::span<const size_t> wanted,
            NextStream streams, const Reporter& reporter)
      : Rows(table->origins.size()),
        table_(std::move(table)),
        fields_(table_->fields_of(wanted)),
        batches_(table_->source.name, std::move(streams)),
        task_("reading " + table_->source.name),
        progress_(reporter, task_, table_->source.rows.value_or(0)) {
    for (const size_t column : wanted) readers_.emplace_back(column, nullptr);
  }

  bool next() override {
    while (at_ == end_) {
      if (!next_batch()) return false;
    }
    for (const auto& [column, read] : readers_) read(at_, cells_[column]);
    ++at_;
    ++rows_given_;
    return true;
  }

  std::string place() const override {
    return fmt::format("{}, row {}", table_->source.name, rows_given_);
  }

 private:
  bool next_batch() {
    const ArrowArray* batch = batches_.next();
    if (batch == nullptr) {
      progress_.finish();
      return false;
    }
    if (batch->n_children != table_->fields && batch->n_children != std::ssize(fields_))
      throw InputError("the columns of {} changed while it was being read", table_->source.name);
    progress_.advance(batch->length);
    at_ = batch->offset;
    end_ = at_ + batch->length;
    for (auto& [column, read] : readers_) read = reader_of(table_->origins[column], *batch);
    return true;
  }

  ReadCell reader_of(const Origin& origin, const ArrowArray& batch) {
    if (!origin.field) {
      return [this, &origin](int64_t, table::Cell& cell) {
        cell = origin.start + rows_given_ * origin.step;
      };
    }
    size_t child = *origin.field;
    if (batch.n_children != table_->fields)
      child = std::ranges::lower_bound(fields_, child) - fields_.begin();
    return cells_of(*batches_.schema().children[child], *batch.children[child]);
  }

  std::shared_ptr<const DescribedSource> table_;
  std::vector<size_t> fields_;
  Batches batches_;
  std::string task_;
  Progress progress_;
  std::vector<std::pair<size_t, ReadCell>> readers_;
  int64_t at_ = 0;  ///< In the batch, as is `end_`.
  int64_t end_ = 0;
  int64_t rows_given_ = 0;
};

}  // namespace

table::Table arrow_table(ArrowSource source) {
  Batches batches(source.name, source.open({}));
  std::vector<Origin> origins = find_origins(batches.schema(), source.rows);
  table::Table table{.name = source.name, .width = origins.size(), .typed = true};
  for (const Origin& origin : origins) {
    if (origin.is_index) table.index_columns.push_back(table.names.size());
    table.names.push_back(origin.name);
  }
  const auto described = std::make_shared<const DescribedSource>(
      DescribedSource{std::move(source), batches.schema().n_children, std::move(origins)});
  table.open = [described](std::span<const size_t> wanted, const Reporter& reporter) {
    return std::make_unique<ArrowRows>(
        described, wanted, described->source.open(described->fields_of(wanted)), reporter);
  };
  if (!described->source.look_up) return table;
  table.look_up = [described](std::span<const int64_t> rows, std::span<const size_t> wanted) {
    return std::make_unique<ArrowRows>(
        described, wanted, described->source.look_up(rows, described->fields_of(wanted)),
        Reporter());
  };
  return table;
}

}  // namespace hindsight::columnar
