#include <utility>

#include <hindsight/io/stored/stored_matrix.h>

namespace hindsight {
namespace {

EdgeBlock block_of(StoredMatrix::Rows read) {
  const auto rows = std::make_shared<const StoredMatrix::Rows>(std::move(read));
  return {
      .offsets = rows->offsets, .sources = rows->columns, .weights = rows->values, .owner = rows};
}

class StoredTopology final : public Topology {
 public:
  StoredTopology(StoredMatrix matrix, bool symmetric)
      : matrix_(std::move(matrix)), symmetric_(symmetric) {}

  NodeId num_nodes() const override { return static_cast<NodeId>(matrix_.shape.rows); }
  bool weighted() const override { return matrix_.shape.valued; }
  bool symmetric() const override { return symmetric_; }

  EdgeBlock incoming(NodeRange nodes) const override { return block_of(matrix_.read(nodes)); }
  EdgeBlock incoming_of(std::span<const NodeId> nodes) const override {
    return block_of(matrix_.read_scattered(nodes));
  }

  int64_t attribute_width() const override { return matrix_.shape.attribute_width; }
  EdgeAttributes incoming_attributes(NodeRange nodes) const override {
    return matrix_.read_attributes(nodes);
  }

 private:
  StoredMatrix matrix_;
  bool symmetric_;
};

}  // namespace

std::shared_ptr<const Topology> stored_topology(StoredMatrix matrix, bool symmetric) {
  return std::make_shared<const StoredTopology>(std::move(matrix), symmetric);
}

}  // namespace hindsight
