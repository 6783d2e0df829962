#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/tensor.h>

#include <hindsight/core/parallel.h>
#include <hindsight/engine/checkpoint/tensor_bytes.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/pulled_gradient.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

// Tensors, since their pages are kept from step to step.
at::Tensor wire_rows(const Parcels<NodeId>& rows, RowType type, int64_t width) {
  return at::empty({std::ssize(rows.values), row_bytes(type, width)}, at::kByte);
}

// Sends the rows `sent` of `held`, and returns the exchange that fills `received`.
std::unique_ptr<InFlight> start_rows(const Ranks& ranks, const cpu::IndexedRows& held, RowType type,
                                     const Parcels<NodeId>& sent, const Parcels<NodeId>& expected,
                                     const at::Tensor& received) {
  const int64_t width = held.matrix.cols;
  const int64_t bytes = row_bytes(type, width);
  const at::Tensor wire = wire_rows(sent, type, width);
  std::byte* out = tensor_bytes(wire).data();
  parallel_for(wire.size(0), rows_per_task(width), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      cpu::prefetch_row(held.row(sent.values[std::min(i + 2, end - 1)]), width);
      encode_row(type, std::span(held.row(sent.values[i]), width), out + (i * bytes));
    }
  });
  return ranks.together().start_exchange(
      tensor_bytes(wire), sent.counts, tensor_bytes(received), expected.counts, bytes,
      std::make_shared<std::array<at::Tensor, 2>>(std::array{wire, received}));
}

void decode_rows(RowType type, const at::Tensor& wire, cpu::Matrix out) {
  const std::byte* in = tensor_bytes(wire).data();
  const int64_t bytes = wire.size(1);
  parallel_for(wire.size(0), rows_per_task(out.cols), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      decode_row(type, in + (i * bytes), std::span(out.row(i), out.cols));
  });
}

at::Tensor picked_on_device(const at::Tensor& rows, const std::vector<NodeId>& places) {
  return rows.index_select(0, at::tensor(places).to(rows.device()));
}

}  // namespace

void SharedPull::send() {
  if (!read_) return;
  const Route& route = *route_;
  const Rows held = std::exchange(read_, nullptr)();
  RowSource source = held.form().source();
  held_ = source.values;
  locate_rows(source.ids);
  others_ = at::empty({route.size - std::ssize(route.own_rows), held.width()}, at::kFloat);
  if (type_ != RowType::kFp32) encoded_ = wire_rows(route.asked, type_, held.width());

  Parcels<NodeId> served = route.served;
  if (!held_.is_cpu()) {
    source = {picked_on_device(held_, served.values).cpu()};
    std::iota(served.values.begin(), served.values.end(), 0);
  }
  exchange_ = start_rows(
      route.ranks, indexed_rows(source), type_, served, route.asked,
      encoded_.defined() ? encoded_ : others_.narrow(0, 0, std::ssize(route.asked.values)));
}

void SharedPull::locate_rows(const NodeId* held_rows) {
  constexpr NodeId kKnown = INT32_MIN;
  const Route& route = *route_;
  std::vector<NodeId> ids(route.size, kKnown);
  for (size_t i = 0; i < route.own_rows.size(); ++i)
    ids[route.own_rows[i]] =
        held_rows != nullptr ? held_rows[route.own_held[i]] : route.own_held[i];
  NodeId other = 0;
  for (const NodeId row : route.asked.values) ids[row] = ~other++;
  for (NodeId& id : ids) id = id == kKnown ? ~other++ : id;
  ids_ = std::make_shared<const std::vector<NodeId>>(std::move(ids));
}

cpu::Matrix SharedPull::known_rows() const {
  return matrix_of(others_).slice(std::ssize(route_->asked.values), others_.size(0));
}

Rows SharedPull::get() {
  send();
  exchange_->wait();
  if (encoded_.defined()) decode_rows(type_, std::exchange(encoded_, {}), matrix_of(others_));
  // Made anew each time, since the batch's own push has changed the history, though not these rows.
  if (held_.is_cpu()) return rows_of_two(held_, others_, ids_);
  std::vector<NodeId> places = *ids_;
  for (NodeId& id : places) id = id < 0 ? static_cast<NodeId>(held_.size(0)) + ~id : id;
  return picked_on_device(at::cat({held_, others_.to(held_.device())}), places);
}

at::Tensor pull_rows(const Shard& shard, std::span<const NodeId> ids,
                     const std::function<at::Tensor(std::span<const NodeId> places)>& read) {
  if (!shard.divided()) return read(ids);
  const auto route = shard.route(ids);
  return SharedPull(route, RowType::kFp32, [&] { return read(route->places); }).get().tensor();
}

SharedSum::SharedSum(std::shared_ptr<const Route> route, const at::Tensor& rows)
    : route_(std::move(route)),
      rows_(rows.detach().cpu().contiguous()),
      received_(at::empty({std::ssize(route_->served.values), rows_.size(1)}, at::kFloat)),
      exchange_(start_rows(route_->ranks, {matrix_of(rows_)}, RowType::kFp32, route_->asked,
                           route_->served, received_)) {}

SharedSum::SharedSum(std::shared_ptr<const Route> route, const PulledGradient& gradient,
                     const at::Tensor& own_sums)
    : route_(std::move(route)),
      received_(own_sums.new_empty({std::ssize(route_->served.values), own_sums.size(1)})) {
  const Route& way = *route_;
  const at::Tensor targets = at::full({way.size}, cpu::DroppedSum::kNowhere, at::kInt);
  auto* target = targets.data_ptr<NodeId>();
  NodeId place = 0;
  for (const NodeId row : way.asked.values) target[row] = place++;
  const at::Tensor wire = own_sums.new_zeros({place, own_sums.size(1)});
  gradient.add_to(wire, targets);
  exchange_ = way.ranks.together().start_exchange(
      tensor_bytes(wire), way.asked.counts, tensor_bytes(received_), way.served.counts,
      row_bytes(RowType::kFp32, wire.size(1)),
      std::make_shared<std::array<at::Tensor, 2>>(std::array{wire, received_}));

  targets.fill_(cpu::DroppedSum::kNowhere);
  for (size_t i = 0; i < way.own_rows.size(); ++i)
    target[way.own_rows[i]] = way.places[way.own_held[i]];
  gradient.add_to(own_sums, targets);
}

void SharedSum::add_to(cpu::Matrix sums, std::span<const NodeId> targets) {
  const auto add = [&](std::span<const NodeId> held, const cpu::IndexedRows& terms) {
    std::vector<NodeId> rows(held.begin(), held.end());
    for (NodeId& row : rows) row = targets.empty() ? row : targets[row];
    add_rows(sums, rows, terms);
  };
  if (rows_.defined()) add(route_->own_held, {matrix_of(rows_), route_->own_rows.data()});
  exchange_->wait();
  int64_t first = 0;
  route_->served.for_each([&](std::span<const NodeId> held) {
    add(held, {matrix_of(received_).slice(first, first + std::ssize(held))});
    first += std::ssize(held);
  });
}

}  // namespace hindsight
