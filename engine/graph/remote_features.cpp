#include <algorithm>
#include <utility>

#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

class FeaturesByPlace final : public FeatureSource {
 public:
  FeaturesByPlace(std::shared_ptr<const FeatureSource> own, std::shared_ptr<const Shard> nodes)
      : own_(std::move(own)), nodes_(std::move(nodes)) {}

  int64_t width() const override { return own_->width(); }
  std::function<Rows()> fetch(Rows::Ids ids) const override {
    return own_->fetch(std::make_shared<const std::vector<NodeId>>(nodes_->places_of(*ids)));
  }

 private:
  std::shared_ptr<const FeatureSource> own_;
  std::shared_ptr<const Shard> nodes_;
};

Rows fetch_sparse_rows(const Route& route, const Rows& held) {
  EdgeLists lists{.edges = {.num_columns = held.width()}};
  fetch_lists(route, {.edges = *held.form().sparse_matrix()}, /*with_values=*/true, lists);
  return sparse_rows(std::move(lists.edges));
}

}  // namespace

std::shared_ptr<const FeatureSource> features_by_place(std::shared_ptr<const FeatureSource> own,
                                                       std::shared_ptr<const Shard> nodes) {
  if (!nodes->divided()) return own;
  return std::make_shared<FeaturesByPlace>(std::move(own), std::move(nodes));
}

// The cache decides when a request is made, but its slots are read and filled only when that
// finishes. They hold what it assumed because requests finish in the order in which they came.
struct RemoteFeatures::Request {
  struct Slot {
    NodeId row;
    std::byte* bytes;
  };
  std::vector<const std::byte*> hits;
  std::vector<Slot> admitted;
  std::optional<SharedPull> dense;
  std::function<Rows()> sparse;
  std::optional<Rows> rows;
};

RemoteFeatures::RemoteFeatures(std::shared_ptr<const FeatureSource> own,
                               std::shared_ptr<const Shard> nodes, const Options& options)
    : own_(std::move(own)), nodes_(std::move(nodes)), options_(options) {
  if (options.on_disk) reader_.emplace();
  if (options.sparse || options.cache.rows == 0) return;
  cache_.emplace(options.cache.policy, options.cache.rows, nodes_->rows(),
                 row_bytes(options.type, own_->width()), /*long_run=*/INT64_MAX);
}

RemoteFeatures::~RemoteFeatures() = default;

void RemoteFeatures::expect(const ReadSchedule& requests) {
  if (!cache_) return;
  cache_->expect(requests.only([nodes = nodes_](NodeId node) { return !nodes->owns(node); }));
}

std::vector<bool> RemoteFeatures::consult_cache(std::span<const NodeId> ids, Request& request) {
  if (!cache_) return {};
  std::vector<NodeId> remote;
  std::vector<NodeId> rows;
  for (NodeId row = 0; row < std::ssize(ids); ++row) {
    if (nodes_->owns(ids[row])) continue;
    remote.push_back(ids[row]);
    rows.push_back(row);
  }
  std::vector<bool> known(ids.size());
  const auto note_hit = [&](int64_t i, const std::byte* slot) {
    known[rows[i]] = true;
    request.hits.push_back(slot);
  };
  for (const int64_t i : cache_->serve(remote, note_hit)) {
    if (std::byte* slot = cache_->find(remote[i])) request.admitted.push_back({rows[i], slot});
  }
  return known;
}

std::function<Rows()> RemoteFeatures::start_reading(const std::shared_ptr<const Route>& route) {
  const auto fetch = [own = own_, route] { return own->fetch({route, &route->held}); };
  if (!reader_) return [fetch] { return fetch()(); };
  return [fetched = reader_->submit(fetch).share()] { return fetched.get()(); };
}

std::function<Rows()> RemoteFeatures::request(const Rows::Ids& ids) {
  const auto request = std::make_shared<Request>();
  const auto route = nodes_->route(*ids, consult_cache(*ids, *request));
  if (!unfinished_.empty()) {
    std::optional<SharedPull>& earlier = unfinished_.back()->dense;
    if (earlier) earlier->send();
  }
  if (options_.sparse) {
    request->sparse = [route, read = start_reading(route)] {
      return fetch_sparse_rows(*route, read());
    };
  } else {
    request->dense.emplace(route, options_.type, start_reading(route));
  }
  unfinished_.push_back(request);
  return [this, request] {
    for (; !request->rows; unfinished_.pop_front()) finish(*unfinished_.front());
    return *std::exchange(request->rows, std::nullopt);
  };
}

void RemoteFeatures::finish(Request& request) const {
  if (!request.dense) {
    request.rows = std::exchange(request.sparse, nullptr)();
    return;
  }
  const Rows rows = request.dense->get();
  const int64_t width = rows.width();
  const cpu::Matrix known = request.dense->known_rows();
  for (int64_t i = 0; i < known.rows; ++i)
    decode_row(options_.type, request.hits[i], std::span(known.row(i), width));
  const RowSource source = rows.form().source();
  const cpu::IndexedRows all = indexed_rows(source);
  for (const auto& [row, bytes] : request.admitted)
    encode_row(options_.type, std::span(all.row(row), width), bytes);
  request = {.rows = rows};
}

}  // namespace hindsight
