#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/core/memory.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/loading/settled_source.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/source/source_checks.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/stored_dataset.h>

namespace hindsight {
namespace {

// Counts the non-zeros of dense features, if they would be faster in sparse form. Otherwise it
// gives up early, which for features without zeros is after about a tenth.
std::optional<int64_t> count_if_better_sparse(const GraphSource& source, const Reporter& reporter) {
  struct TooDense : std::exception {};
  const int64_t most = most_sparse_entries(source.num_nodes, source.feature_width);
  if (most < 0) return std::nullopt;
  Progress progress(reporter, "looking at the features", source.num_nodes);
  int64_t entries = 0;
  try {
    source.features([&](std::span<const NodeId> nodes, const Features& rows) {
      entries += std::ssize(rows.values) - std::ranges::count(rows.values, 0.0F);
      if (entries > most) throw TooDense();
      progress.advance(std::ssize(nodes));
    });
  } catch (const TooDense&) {
    progress.finish();
    return std::nullopt;
  }
  progress.finish();
  return entries;
}

FeatureStream densifying(FeatureStream sparse) {
  return [sparse = std::move(sparse)](const TakeFeatures& take) {
    sparse([&](std::span<const NodeId> nodes, const Features& rows) {
      for (NodeRange piece; piece.end < std::ssize(nodes);) {
        piece = next_dense_piece(static_cast<NodeId>(nodes.size()), rows.width, piece.end);
        take(nodes.subspan(piece.begin, piece.size()), to_dense(rows, piece));
      }
    });
  };
}

// Does to each piece what load_dataset does to the whole.
FeatureStream settled_features(const GraphSource& found, bool sparse, bool normalized) {
  if (found.feature_width == 0) return [](const TakeFeatures&) {};
  return [raw = found.features, name = found.name, make_sparse = sparse && !found.feature_entries,
          scale = normalized && !found.normalized](const TakeFeatures& take) {
    raw([&](std::span<const NodeId> nodes, const Features& rows) {
      validate_rows(name, nodes, rows);
      if (!make_sparse && !scale) {
        take(nodes, rows);
        return;
      }
      Features changed = make_sparse ? to_sparse(rows) : rows;
      if (scale) normalize_rows(changed);
      take(nodes, changed);
    });
  };
}

FeatureLookup settled_lookup(const GraphSource& found, bool normalized) {
  return [raw = found.feature_lookup, name = found.name,
          scale = normalized && !found.normalized](std::span<const NodeId> nodes) {
    Features rows = raw(nodes);
    validate_rows(name, nodes, rows);
    if (scale) normalize_rows(rows);
    return rows;
  };
}

template <typename Stream>
Stream watching(FileStamps files, Stream stream) {
  return [files = std::move(files), stream = std::move(stream)](const auto& take) {
    files.require_unchanged();
    stream(take);
    files.require_unchanged();
  };
}

GraphSource open_streams(Source found, const SettledSource& settled, const Reporter& reporter) {
  GraphSource source = std::move(found.graph);
  // A prepared copy holds the id features too, whichever file they came from.
  source.stamp += fmt::format("\n{}format {}, {} attributes, {} id features {}", found.files.text(),
                              StoredDataset::kFormatVersion, source.attribute_width,
                              source.id_features.width, hash_values(source.id_features.values));
  if (!source.feature_bases.empty())
    source.stamp += fmt::format(", bases {}", fmt::join(source.feature_bases, " "));
  if (found.held) found.files = {};  // They have been read.
  std::optional<int64_t> entries = source.feature_entries;
  if (source.feature_lookup) {
    source.feature_lookup = settled_lookup(source, settled.normalized);
  } else if (!entries && source.stored.empty()) {
    entries = count_if_better_sparse(source, reporter);
  } else if (entries && source.stored.empty() &&
             better_dense(source.num_nodes, source.feature_width, *entries)) {
    source.features = densifying(std::move(source.features));
    entries.reset();
  }
  source.edges = watching(found.files, std::move(source.edges));
  source.features =
      watching(found.files, settled_features(source, entries.has_value(), settled.normalized));
  source.feature_entries = entries;
  if (entries) source.stamp += ", sparse";

  if (settled.normalized && !source.normalized) source.stored.clear();
  source.normalized = settled.normalized;
  source.directed = source.directed || settled.directed;
  if (source.origin.empty()) return source;
  source.origin += fmt::format("\ndirected {}, normalized {}", source.directed, source.normalized);
  return source;
}

}  // namespace

GraphSource open_source(const std::string& source, const LoadOptions& options) {
  return open_source(SourceReader(std::bind_front(read_source, source)), options);
}

GraphSource open_source(const SourceReader& read, const LoadOptions& options) {
  SettledSource settled = settle_source(read, options);
  const auto open = [&](Source& graph) {
    return open_streams(std::move(graph), settled, options.reporter);
  };
  GraphSource opened = open(settled.training);
  if (settled.val) opened.val_data = std::make_shared<const GraphSource>(open(*settled.val));
  if (settled.test) opened.test_data = std::make_shared<const GraphSource>(open(*settled.test));
  release_free_heap();
  return opened;
}

}  // namespace hindsight
