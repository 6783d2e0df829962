#include <algorithm>
#include <charconv>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/engine/embeddings/vocabulary.h>

namespace hindsight {
namespace {

constexpr NodeId kNoEntry = -1;

std::vector<int64_t> distinct_ids(const NodeIds& ids) {
  std::vector<int64_t> sorted = ids.features->values;
  std::erase(sorted, IdFeatures::kMissing);
  std::ranges::sort(sorted);
  sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
  if (sorted.empty() || std::ssize(sorted) > INT32_MAX) {
    throw InputError(
        "the id features of {} hold {} different ids, but from 1 to {} can have learned vectors",
        ids.graph_name, sorted.size(), INT32_MAX);
  }
  sorted.shrink_to_fit();
  return sorted;
}

std::vector<NodeId> rows_by_user_id(const NodeIds& ids) {
  std::vector<NodeId> rows(ids.nodes, Vocabulary::kNoRow);
  for (NodeId node = 0; node < ids.nodes; ++node) {
    const NodeId id = ids.user_id(node);
    if (id < 0 || id >= ids.nodes || rows[id] != Vocabulary::kNoRow) {
      throw InputError(
          "the user_ids of {} must be 0 to {}, each once, but have {}; put other ids in node_names",
          ids.graph_name, ids.nodes - 1, id);
    }
    rows[id] = node;
  }
  return rows;
}

template <typename Visit>
void visit_nodes(NodeId nodes, std::string_view task, const Reporter& reporter,
                 const Visit& visit) {
  constexpr NodeId kNodesPerReport = 4096;
  Progress progress(reporter, task, nodes);
  for (NodeId node = 0; node < nodes; ++node) {
    visit(node);
    if (node % kNodesPerReport == 0) progress.advance(kNodesPerReport);
  }
  progress.finish();
}

// "007" is a name, and not node 7.
NodeId number_named(const std::string& name) {
  NodeId number = kNoEntry;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number >= 0 && std::to_string(number) == name ? number : kNoEntry;
}

}  // namespace

NodeIds::NodeIds(const Dataset& data)
    : graph_name(data.name),
      nodes(data.num_nodes()),
      features(&data.id_features),
      user_ids(data.user_ids),
      names(data.node_names) {}

NodeIds::NodeIds(const GraphSource& source, std::span<const NodeId> order)
    : graph_name(source.name),
      nodes(source.num_nodes),
      features(&source.id_features),
      order(order),
      user_ids(source.user_ids),
      names(source.node_names) {}

std::span<const int64_t> NodeIds::features_of(NodeId node) const {
  return std::span(features->values).subspan(row_of(node) * features->width, features->width);
}

std::string NodeIds::name_of(NodeId node) const {
  return names ? std::string(names->name(user_id(node))) : std::to_string(user_id(node));
}

Vocabulary::Vocabulary(const NodeIds& ids, const Reporter& reporter)
    : id_width_(ids.features->width) {
  if (id_width_ == 0) {
    names_ = ids.names;
    rows_ = rows_by_user_id(ids);
    return;
  }
  ids_ = distinct_ids(ids);
  rows_.assign(ids_.size(), kNoRow);
  NodeId next = 0;
  visit_nodes(ids.nodes, "listing ids", reporter, [&](NodeId node) {
    for (const int64_t id : ids.features_of(node)) {
      const NodeId entry = entry_of_feature(id);
      if (entry != kNoEntry && rows_[entry] == kNoRow) rows_[entry] = next++;
    }
  });
}

Vocabulary::Vocabulary(const EmbeddingShape& shape, int64_t name_bytes, const ByteSource& in)
    : id_width_(shape.id_width), ids_(id_width_ > 0 ? shape.rows : 0), rows_(shape.rows) {
  std::string names(name_bytes, '\0');
  in(std::as_writable_bytes(std::span(ids_)));
  in(std::as_writable_bytes(std::span(names)));
  in(std::as_writable_bytes(std::span(rows_)));
  if (name_bytes > 0) names_ = std::make_shared<const NodeNames>(std::move(names));
  if ((names_ && names_->size() != size()) || !std::ranges::is_sorted(ids_) ||
      std::ranges::any_of(rows_, [&](NodeId row) { return row < 0 || row >= size(); })) {
    throw InputError("the checkpoint's ids do not fit its {} learned vectors; train again", size());
  }
}

void Vocabulary::save(const ByteSink& out) const {
  out(std::as_bytes(std::span(ids_)));
  if (names_) out(std::as_bytes(std::span(names_->text())));
  out(std::as_bytes(std::span(rows_)));
}

int64_t Vocabulary::size_for(const NodeIds& ids) {
  return ids.features->width == 0 ? ids.nodes : std::ssize(distinct_ids(ids));
}

int64_t Vocabulary::name_bytes_for(const NodeIds& ids) {
  return ids.features->width == 0 && ids.names ? std::ssize(ids.names->text()) : 0;
}

// A row and, while the vectors are drawn, an entry; and an id, or where a name starts.
int64_t Vocabulary::held_bytes(const EmbeddingShape& shape, int64_t name_bytes) {
  return name_bytes + (shape.rows * (shape.id_width > 0 || name_bytes > 0 ? 16 : 8));
}

NodeId Vocabulary::entry_of_feature(int64_t id) const {
  const auto found = std::ranges::lower_bound(ids_, id);
  return found != ids_.end() && *found == id ? static_cast<NodeId>(found - ids_.begin()) : kNoEntry;
}

NodeId Vocabulary::entry_of_node(const NodeIds& ids, NodeId node) const {
  if (names_ && names_ != ids.names) return names_->find(ids.name_of(node)).value_or(kNoEntry);
  const NodeId entry = names_ == ids.names ? ids.user_id(node) : number_named(ids.name_of(node));
  return entry >= 0 && entry < size() ? entry : kNoEntry;
}

std::vector<NodeId> Vocabulary::rows_of(const NodeIds& ids, const Reporter& reporter) const {
  if (ids.features->width != id_width_) {
    throw InputError("{} has {} id features, but the vectors were learned for {}", ids.graph_name,
                     ids.features->width, id_width_);
  }
  std::vector<NodeId> rows;
  rows.reserve(ids.nodes * std::max<int64_t>(id_width_, 1));
  const auto add = [&](NodeId entry) {
    rows.push_back(entry == kNoEntry ? kNoRow : rows_[entry]);
    return entry != kNoEntry;
  };
  int64_t strangers = 0;
  std::string example;
  visit_nodes(ids.nodes, "matching ids", reporter, [&](NodeId node) {
    std::string unseen;
    if (id_width_ == 0 && !add(entry_of_node(ids, node))) unseen = ids.name_of(node);
    for (const int64_t id : ids.features_of(node)) {
      if (!add(entry_of_feature(id)) && id != IdFeatures::kMissing) unseen = std::to_string(id);
    }
    if (!unseen.empty() && strangers++ == 0) example = unseen;
  });
  if (strangers > 0) {
    reporter.warn(fmt::format(
        "in {}, {} of {} nodes have an id that training never saw, such as {}; each such "
        "id gets a vector of zeros",
        ids.graph_name, strangers, ids.nodes, example));
  }
  return rows;
}

std::vector<NodeId> Vocabulary::entries_by_row() const {
  std::vector<NodeId> entries(rows_.size());
  for (NodeId entry = 0; entry < size(); ++entry) entries[rows_[entry]] = entry;
  return entries;
}

std::string Vocabulary::text_of(NodeId entry) const {
  if (names_) return std::string(names_->name(entry));
  return std::to_string(id_width_ > 0 ? ids_[entry] : entry);
}

std::shared_ptr<const Shard> embedding_shard(const Vocabulary& vocabulary, const NodeIds& ids,
                                             const Shard& nodes) {
  if (!nodes.divided()) return std::make_shared<const Shard>(vocabulary.size());
  std::vector<int32_t> owners(vocabulary.size());
  for (NodeId row = 0; row < vocabulary.size(); ++row) owners[row] = row % nodes.ranks().size();
  const std::vector<NodeId> rows = vocabulary.rows_of(ids, {});
  const int64_t per_node = std::max<int64_t>(vocabulary.id_width(), 1);
  for (int64_t i = std::ssize(rows) - 1; i >= 0; --i) {
    if (rows[i] != Vocabulary::kNoRow)
      owners[rows[i]] = nodes.owner_of(static_cast<NodeId>(i / per_node));
  }
  return std::make_shared<const Shard>(nodes.ranks(), std::move(owners));
}

}  // namespace hindsight
