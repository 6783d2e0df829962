#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/disk/format_version.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/record_json.h>

namespace hindsight {
namespace {

using Document = RecordJson;

constexpr std::string_view kCheckpointFormat = "hindsight-checkpoint";
constexpr int kCheckpointVersion = 1;
constexpr int64_t kCheckpointPieceBytes = int64_t{2} << 20;

Document encode(const std::optional<Scores>& scores) {
  return scores ? Document(scores->values) : Document();
}

std::optional<Scores> decode_scores(const Document& saved) {
  if (saved.is_null()) return std::nullopt;
  Scores scores;
  for (const auto& [name, value] : saved.items()) {
    if (!value.is_null()) scores.values[name] = value;
  }
  return scores;
}

Document encode(const EpochReport& report) {
  return {{"loss", report.loss},
          {"lr", report.lr},
          {"train_seconds", report.train_seconds},
          {"eval_seconds", report.eval_seconds},
          {"train", encode(report.scores.train)},
          {"val", encode(report.scores.val)},
          {"test", encode(report.scores.test)},
          {"history_error", report.history_error},
          {"phase_seconds", report.profile.phase_seconds},
          {"product_flops", report.profile.product_flops},
          {"cache", {report.cache.requests, report.cache.hits}},
          {"disk", {report.disk_read_bytes, report.disk_written_bytes}},
          {"pull_age", report.staleness.age},
          {"pull_error", report.staleness.error},
          {"refreshes", report.staleness.refreshes},
          {"traffic",
           {report.traffic.exchanged_bytes, report.traffic.reduced_bytes,
            report.traffic.wait_seconds, report.eval_exchanged_bytes}},
          {"remote_cache", {report.remote_cache.requests, report.remote_cache.hits}}};
}

EpochReport decode_epoch(const Document& epoch, int64_t number) {
  const Document& traffic = epoch.at("traffic");
  return {.epoch = number,
          .loss = epoch.at("loss"),
          .lr = epoch.at("lr"),
          .train_seconds = epoch.at("train_seconds"),
          .eval_seconds = epoch.at("eval_seconds"),
          .scores = SplitScores{decode_scores(epoch.at("train")), decode_scores(epoch.at("val")),
                                decode_scores(epoch.at("test"))},
          .history_error = epoch.at("history_error"),
          .profile = {epoch.at("phase_seconds"), epoch.at("product_flops")},
          .cache = {epoch.at("cache").at(0), epoch.at("cache").at(1)},
          .disk_read_bytes = epoch.at("disk").at(0),
          .disk_written_bytes = epoch.at("disk").at(1),
          .staleness = {epoch.at("pull_age"), epoch.at("pull_error"), epoch.at("refreshes")},
          .traffic = {traffic.at(0), traffic.at(1), traffic.at(2)},
          .eval_exchanged_bytes = traffic.at(3),
          .remote_cache = {epoch.at("remote_cache").at(0), epoch.at("remote_cache").at(1)}};
}

Document encode(const TrainedGraph& graph) {
  const Schema& schema = graph.schema;
  const auto [rows, dim, id_width] = graph.embedding;
  return {{"nodes", schema.nodes},
          {"features", schema.feature_width},
          {"column_names", schema.column_names},
          {"classes", schema.labels.num_classes},
          {"multi_label", schema.labels.multi_label},
          {"label_names", schema.labels.names},
          {"cluster_nodes", graph.batches.cluster_nodes},
          {"whole_nodes", graph.batches.whole_nodes},
          {"checksum", graph.checksum},
          {"fingerprint", graph.fingerprint},
          {"feature_means", graph.feature_scale.means},
          {"feature_deviations", graph.feature_scale.deviations},
          {"feature_stand_ins", graph.feature_scale.stand_ins},
          {"sparse_features", graph.feature_scale.sparse},
          {"attributes", schema.attribute_width},
          {"weighted", schema.weighted},
          {"table", {{"rows", rows}, {"dim", dim}, {"id_width", id_width}}}};
}

TrainedGraph decode_graph(const Document& header) {
  const Document& graph = header.at("graph");
  const Document& learned = graph.at("table");
  // In 32 bits, so that the product of a damaged file's sizes cannot overflow.
  const EmbeddingShape embedding{learned.at("rows"), learned.at("dim").get<int32_t>(),
                                 learned.at("id_width").get<int32_t>()};
  // Without their type names, GCC destroys nested members twice if a later initialiser throws.
  return {.schema = Schema{.nodes = graph.at("nodes"),
                           .weighted = graph.at("weighted"),
                           .feature_width = graph.at("features"),
                           .attribute_width = graph.at("attributes"),
                           .id_width = embedding.id_width,
                           .learned_width = embedding.columns(),
                           .labels = Labels{.num_classes = graph.at("classes"),
                                            .multi_label = graph.at("multi_label"),
                                            .names = graph.at("label_names")},
                           .column_names = graph.at("column_names")},
          .batches = {graph.at("cluster_nodes"), graph.at("whole_nodes")},
          .checksum = graph.at("checksum"),
          .fingerprint = graph.at("fingerprint"),
          .epochs = std::ssize(header.at("epochs")),
          .embedding = embedding,
          .feature_scale = {graph.at("feature_means"), graph.at("feature_deviations"),
                            graph.value("feature_stand_ins", std::vector<double>()),
                            graph.value("sparse_features", false)}};
}

// Gathers small pieces into whole blocks, which a BlockFile writes without reading first.
class Appender {
 public:
  explicit Appender(BlockFile& file) : file_(&file) {}

  void add(std::span<const std::byte> bytes) {
    constexpr size_t kBufferBytes = kCheckpointPieceBytes;
    while (!bytes.empty()) {
      const auto piece = bytes.first(std::min(bytes.size(), kBufferBytes - buffer_.size()));
      buffer_.insert(buffer_.end(), piece.begin(), piece.end());
      bytes = bytes.subspan(piece.size());
      if (buffer_.size() == kBufferBytes) flush();
    }
  }
  void flush() {
    file_->write(written_, buffer_);
    written_ += std::ssize(buffer_);
    buffer_.clear();
  }

 private:
  BlockFile* file_;
  int64_t written_ = 0;
  std::vector<std::byte> buffer_;
};

class CheckpointReader {
 public:
  CheckpointReader(const std::filesystem::path& path, const std::shared_ptr<Disk>& disk)
      : name_(path.string()), file_(BlockFile::open(disk, path)) {}

  void operator()(std::span<std::byte> out) {
    require(std::ssize(out));
    file_->read(position_, out);
    position_ += std::ssize(out);
  }
  std::vector<std::byte> take(int64_t bytes) {
    require(bytes);
    std::vector<std::byte> taken(bytes);
    (*this)(taken);
    return taken;
  }

  /// Passes over `count` rows, and returns a reader of them.
  CheckpointReader skip(int64_t count, int64_t row_bytes) {
    if (count < 0 || (row_bytes > 0 && count > file_->size() / row_bytes)) throw not_a_checkpoint();
    require(count * row_bytes);
    CheckpointReader start = *this;
    position_ += count * row_bytes;
    return start;
  }

  Document header() {
    int64_t length = 0;
    (*this)(std::as_writable_bytes(std::span(&length, 1)));
    const std::vector<std::byte> text = take(length);
    Document header = Document::parse(text.begin(), text.end());
    if (header.at("format") != kCheckpointFormat) throw not_a_checkpoint();
    require_known_version(name_, header.at("version"), kCheckpointVersion);
    return header;
  }
  InputError not_a_checkpoint() const { return InputError("{} is not a checkpoint", name_); }

 private:
  void require(int64_t bytes) const {
    if (bytes < 0 || bytes > file_->size() - position_) throw not_a_checkpoint();
  }

  std::string name_;
  std::shared_ptr<BlockFile> file_;
  int64_t position_ = 0;
};

SavedTensor open_tensor(const Document& array, CheckpointReader& reader) {
  const int64_t bytes = array.at("bytes");
  return {array.at("dtype"), array.at("shape"), bytes,
          [start = reader.skip(bytes, 1), bytes](const ByteSink& out) {
            CheckpointReader rest = start;
            for (int64_t left = bytes; left > 0; left -= kCheckpointPieceBytes)
              out(rest.take(std::min(left, kCheckpointPieceBytes)));
          }};
}

void open_embedding(const Document& learned, CheckpointReader& reader, OpenCheckpoint& found) {
  const EmbeddingShape& shape = found.contents.graph.embedding;
  SavedEmbedding& saved = found.contents.embedding;
  saved = {learned.at("name_bytes"), learned.at("best"), learned.at("moments"),
           learned.at("steps")};
  if (std::max({shape.rows, shape.dim, shape.id_width}) > INT32_MAX || shape.dim < 1 ||
      saved.moments < 0 || saved.moments > 2) {
    throw reader.not_a_checkpoint();
  }
  found.vocabulary = reader.skip(shape.rows, shape.id_width > 0 ? 12 : 4);
  reader.skip(saved.name_bytes, 1);
  found.embedding = reader.skip(shape.rows, 4 * shape.dim * (saved.moments + (saved.best ? 2 : 1)));
}

template <typename Decode>
auto read_checkpoint(const std::filesystem::path& path, const std::shared_ptr<Disk>& disk,
                     const Decode& decode) {
  CheckpointReader reader(path, disk);
  try {
    return decode(reader.header(), reader);
  } catch (const Document::exception&) {
    throw reader.not_a_checkpoint();
  }
}

}  // namespace

void write_checkpoint(const std::filesystem::path& path, const std::shared_ptr<Disk>& disk,
                      const Checkpoint& checkpoint, const PartWriter& write_histories,
                      const PartWriter& write_embedding) {
  Document header{{"format", kCheckpointFormat},        {"version", kCheckpointVersion},
                  {"graph", encode(checkpoint.graph)},  {"epochs", Document::array()},
                  {"arrays", Document::array()},        {"histories", write_histories != nullptr},
                  {"stale", checkpoint.stale_histories}};
  for (const EpochReport& report : checkpoint.epochs) header["epochs"].push_back(encode(report));
  for (const auto& [name, array] : checkpoint.arrays) {
    header["arrays"].push_back(
        {{"name", name}, {"dtype", array.dtype}, {"shape", array.shape}, {"bytes", array.bytes}});
  }
  for (const auto& [graph, cut] : checkpoint.cuts)
    header["cuts"][graph] = {{"method", cut.method}, {"parts", cut.parts}, {"seed", cut.seed}};
  if (checkpoint.gradient_block_rows)
    header["gradient_block_rows"] = *checkpoint.gradient_block_rows;
  if (write_embedding) {
    const SavedEmbedding& learned = checkpoint.embedding;
    header["table"] = {{"name_bytes", learned.name_bytes},
                       {"best", learned.best},
                       {"moments", learned.moments},
                       {"steps", learned.steps}};
  }
  const std::string text = header.dump(-1, ' ', false, Document::error_handler_t::replace);
  const int64_t length = std::ssize(text);

  make_file_atomically(path, [&](const std::filesystem::path& draft) {
    const auto file = BlockFile::create(disk, draft);
    Appender out(*file);
    out.add(std::as_bytes(std::span(&length, 1)));
    out.add(std::as_bytes(std::span(text)));
    const ByteSink append = [&](std::span<const std::byte> rows) { out.add(rows); };
    for (const auto& [name, array] : checkpoint.arrays) array.stream(append);
    if (write_embedding) write_embedding(append);
    if (write_histories) write_histories(append);
    out.flush();
    file->seal();
  });
}

OpenCheckpoint open_checkpoint(const std::filesystem::path& path,
                               const std::shared_ptr<Disk>& disk) {
  return read_checkpoint(path, disk, [](const Document& header, CheckpointReader& reader) {
    Checkpoint checkpoint{.graph = decode_graph(header), .stale_histories = header.at("stale")};
    if (header.contains("gradient_block_rows"))
      checkpoint.gradient_block_rows = header.at("gradient_block_rows").get<int64_t>();
    for (const Document& epoch : header.at("epochs")) {
      checkpoint.epochs.push_back(decode_epoch(epoch, std::ssize(checkpoint.epochs) + 1));
    }
    for (const Document& array : header.at("arrays"))
      checkpoint.arrays[array.at("name")] = open_tensor(array, reader);
    const Document cuts = header.value("cuts", Document::object());
    for (const auto& [graph, cut] : cuts.items())
      checkpoint.cuts[graph] = {cut.at("method"), cut.at("parts"), cut.at("seed")};
    OpenCheckpoint found{.contents = std::move(checkpoint)};
    if (found.contents.graph.embedding.rows > 0) open_embedding(header.at("table"), reader, found);
    if (header.at("histories").get<bool>()) found.histories = reader;
    return found;
  });
}

TrainedGraph read_trained_graph(const std::filesystem::path& checkpoint, const DiskOptions& disk) {
  return read_checkpoint(checkpoint, std::make_shared<Disk>(disk),
                         [](const Document& header, auto&) { return decode_graph(header); });
}

}  // namespace hindsight
