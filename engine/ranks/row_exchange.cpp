#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <hindsight/core/parallel.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/kernels/front.h>

namespace hindsight {
namespace {

template <typename Body>
void for_each_row(size_t rows, int64_t width, const Body& body) {
  parallel_for(static_cast<int64_t>(rows), rows_per_task(width), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) body(row);
  });
}

// Tensors, since their pages are kept from step to step.
at::Tensor wire_rows(const Parcels<NodeId>& rows, RowType type, int64_t width) {
  return at::empty({std::ssize(rows.values), row_bytes(type, width)}, at::kByte);
}

std::byte* wire_row(const at::Tensor& wire, int64_t row) {
  return static_cast<std::byte*>(wire.data_ptr()) + (row * wire.size(1));
}

// Sends the rows `sent` of `table`, and returns the exchange that fills `received`.
std::unique_ptr<InFlight> start_rows(const Ranks& ranks, const cpu::RowTable& table, RowType type,
                                     const Parcels<NodeId>& sent, const Parcels<NodeId>& expected,
                                     at::Tensor& received) {
  const int64_t width = table.table.cols;
  const at::Tensor wire = wire_rows(sent, type, width);
  received = wire_rows(expected, type, width);
  for_each_row(sent.values.size(), width, [&](int64_t i) {
    encode_row(type, std::span(table.row(sent.values[i]), width), wire_row(wire, i));
  });
  return ranks.start_exchange(
      {wire_row(wire, 0), wire.nbytes()}, sent.counts, {wire_row(received, 0), received.nbytes()},
      expected.counts, wire.size(1),
      std::make_shared<std::array<at::Tensor, 2>>(std::array{wire, received}));
}

at::Tensor picked_on_device(const at::Tensor& rows, const std::vector<NodeId>& places) {
  return rows.index_select(0, at::tensor(places).to(rows.device()));
}

}  // namespace

void SharedPull::send() {
  if (!read_) return;
  const Route& route = *route_;
  const Rows held = std::exchange(read_, nullptr)();
  if (!held.device().is_cpu()) {
    rows_ = held.tensor();
    const at::Tensor served = picked_on_device(rows_, route.served.values).cpu();
    Parcels<NodeId> in_order = route.served;
    std::iota(in_order.values.begin(), in_order.values.end(), 0);
    exchange_ =
        start_rows(route.ranks, {matrix_of(served)}, type_, in_order, route.asked, received_);
    return;
  }
  const Rows::Source source = held.source();
  const cpu::RowTable table = table_of(source);
  exchange_ = start_rows(route.ranks, table, type_, route.served, route.asked, received_);
  rows_ = at::empty({route.size, held.width()}, at::kFloat);
  const cpu::Matrix out = matrix_of(rows_);
  for_each_row(route.own_rows.size(), out.cols, [&](int64_t i) {
    std::copy_n(table.row(route.own_held[i]), out.cols, out.row(route.own_rows[i]));
  });
}

const at::Tensor& SharedPull::get() {
  send();
  if (!exchange_) return rows_;
  std::exchange(exchange_, nullptr)->wait();
  const Route& route = *route_;
  const std::vector<NodeId>& asked = route.asked.values;
  const at::Tensor wire = std::exchange(received_, {});
  const bool in_place = rows_.is_cpu();
  const at::Tensor arrived =
      in_place ? rows_ : at::empty({wire.size(0), rows_.size(1)}, at::kFloat);
  const cpu::Matrix out = matrix_of(arrived);
  for_each_row(asked.size(), out.cols, [&](int64_t i) {
    decode_row(type_, wire_row(wire, i), std::span(out.row(in_place ? asked[i] : i), out.cols));
  });
  if (in_place) return rows_;

  std::vector<NodeId> places(route.size);
  for (size_t i = 0; i < route.own_rows.size(); ++i) places[route.own_rows[i]] = route.own_held[i];
  for (size_t i = 0; i < asked.size(); ++i)
    places[asked[i]] = static_cast<NodeId>(route.held.size() + i);
  rows_ = picked_on_device(at::cat({rows_, arrived.to(rows_.device())}), places);
  return rows_;
}

SharedSum::SharedSum(std::shared_ptr<const Route> route, const at::Tensor& rows)
    : route_(std::move(route)), rows_(rows.detach().cpu().contiguous()) {
  exchange_ = start_rows(route_->ranks, {matrix_of(rows_)}, RowType::kFp32, route_->asked,
                         route_->served, received_);
}

void SharedSum::add_to(cpu::Matrix sums, std::span<const NodeId> targets) {
  const auto add = [&](const cpu::RowTable& terms, std::span<const NodeId> held) {
    for_each_row(held.size(), sums.cols, [&](int64_t i) {
      float* sum = sums.row(targets.empty() ? held[i] : targets[held[i]]);
      std::transform(sum, sum + sums.cols, terms.row(i), sum, std::plus());
    });
  };
  add({matrix_of(rows_), route_->own_rows.data()}, route_->own_held);
  exchange_->wait();
  int64_t first = 0;
  route_->served.for_each([&](std::span<const NodeId> held) {
    const auto* terms = reinterpret_cast<const float*>(wire_row(received_, first));
    add({{terms, std::ssize(held), sums.cols, sums.cols}}, held);
    first += std::ssize(held);
  });
}

}  // namespace hindsight
