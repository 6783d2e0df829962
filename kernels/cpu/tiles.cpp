#include <algorithm>
#include <atomic>

#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/cpu/narrow_product.h>
#include <hindsight/kernels/cpu/tiles.h>

namespace hindsight::cpu {
namespace {

// An even number of like tiles, so that no thread waits for the last one of a small batch.
int64_t rows_per_tile(int64_t rows) {
  constexpr int64_t kMostRows = 120;  // From half to twice as many are about as fast.
  constexpr int64_t kBlockRows = 6;   // Of the product's register block.
  const auto pieces = [](int64_t all, int64_t each) { return (all + each - 1) / each; };
  if (rows <= kMostRows) return kMostRows;
  return kBlockRows * pieces(rows, 2 * pieces(rows, 2 * kMostRows) * kBlockRows);
}

// Several lanes for each thread let the others cover for one that is interrupted. But each lane
// has sums of its own to clear and to add up, so it must be worth some tiles.
int64_t lanes_for(int64_t tiles, int64_t threads) {
  constexpr int64_t kMostPerThread = 8;
  constexpr int64_t kLeastTiles = 4;
  const int64_t each = std::clamp<int64_t>(tiles / threads / kLeastTiles, 1, kMostPerThread);
  return std::min(tiles, threads == 1 ? 1 : threads * each);
}

}  // namespace

Tiling::Tiling(int64_t rows, Factors factors)
    : rows_(rows),
      tile_rows_(rows_per_tile(rows)),
      threads_(thread_count()),
      lanes_(lanes_for(tiles(), threads_)),
      factors_(factors) {}

// Where a thread takes several, lanes get shorter and shorter, so that the threads finish together.
int64_t Tiling::first_tile(int64_t lane) const {
  if (lanes_ <= threads_) return tiles() * lane / lanes_;
  const int64_t left = lanes_ - lane;
  return tiles() - left - ((tiles() - lanes_) * left * left / (lanes_ * lanes_));
}

int64_t Tiling::rows_in(int64_t tile) const {
  return std::min(tile_rows_, rows_ - first_row(tile));
}

void Tiling::for_each(const std::function<void(Tile&)>& body) const {
  PhaseTimer timer(Phase::kRowOperations);
  const Stopwatch wall;
  std::atomic<double> busy_seconds = 0;
  std::atomic<double> product_seconds = 0;
  std::atomic<double> product_flops = 0;
  parallel_for(lanes_, 1, [&](int64_t lane, int64_t) {
    const Stopwatch busy;
    double seconds = 0;
    double flops = 0;
    for (int64_t i = first_tile(lane); i < first_tile(lane + 1); ++i) {
      Tile tile(*this, i, lane);
      body(tile);
      seconds += tile.product_seconds();
      flops += tile.product_flops();
    }
    product_seconds += seconds;
    product_flops += flops;
    busy_seconds += busy.seconds();
  });
  if (busy_seconds > 0) {
    timer.add_products(wall.seconds() * product_seconds / busy_seconds, product_flops);
  }
}

PackedMatrix::PackedMatrix(const Tiling& tiling, ConstMatrix matrix) : plain(matrix) {
  if (!plain) return;
  if (tiling.factors() == Factors::kBf16) {
    pack_narrow(plain, packed);
  } else {
    pack_matrix(plain, packed.reserve(plain.rows * whole_lines(plain.cols)));
  }
}

Tile::Tile(const Tiling& tiling, int64_t index, int64_t lane)
    : index_(index),
      lane_(lane),
      begin_(tiling.first_row(index)),
      end_(begin_ + tiling.rows_in(index)),
      factors_(tiling.factors()) {}

Matrix Tile::scratch(int64_t cols) {
  thread_local std::vector<AlignedFloats> buffers;
  if (scratches_ == buffers.size()) buffers.emplace_back();
  const int64_t stride = spread_stride(cols);
  const int64_t rows = end_ - begin_;
  return {buffers[scratches_++].reserve(rows * stride), rows, cols, stride};
}

BitMatrix Tile::scratch_bits(int64_t cols) {
  const Matrix room = scratch(cols);
  return {reinterpret_cast<uint8_t*>(room.data), room.rows, cols, bit_row_bytes(cols)};
}

void Tile::fetch(std::initializer_list<ConstMatrix> matrices) {
  for (const ConstMatrix& matrix : matrices) lookahead_.add(of(matrix));
}

void Tile::fetch_next(std::initializer_list<ConstMatrix> matrices) {
  for (const ConstMatrix& matrix : matrices) {
    const int64_t end = std::min(end_ + (end_ - begin_), matrix.rows);
    if (end > end_) lookahead_.add(matrix.slice(end_, end));
  }
}

ConstMatrix Tile::gather(IndexedRows rows) {
  if (rows.ids == nullptr) return of(rows.matrix);
  const Matrix together = scratch(rows.matrix.cols);
  for (int64_t r = 0; r < together.rows; ++r)
    std::copy_n(rows.row(begin_ + r), together.cols, together.row(r));
  return together;
}

void Tile::multiply(ConstMatrix a, const PackedMatrix& b, Matrix out, bool accumulate) {
  multiply(
      {.a = a, .b = b.plain, .out = out, .accumulate = accumulate, .packed_b = b.packed.data()});
}

void Tile::multiply(const Product& product) {
  const Stopwatch watch;
  if (factors_ == Factors::kBf16) {
    multiply_narrow(product);
  } else {
    cpu::multiply(product, lookahead_);
  }
  product_seconds_ += watch.seconds();
  product_flops_ += 2 * static_cast<double>(product.out.rows * product.out.cols * product.b.rows);
}

TileSum::TileSum(const Tiling& tiling, Matrix total)
    : total_(total), stride_(whole_lines(total.cols)), lanes_(tiling.lanes()) {
  if (total) storage_.reserve(total.rows * stride_ * tiling.lanes());
}

Matrix TileSum::of(const Tile& tile) {
  Matrix& lane = lanes_[tile.lane()];
  if (total_ && !lane) {
    lane = {storage_.data() + (tile.lane() * total_.rows * stride_), total_.rows, total_.cols,
            stride_};
    std::fill_n(lane.data, lane.rows * stride_, 0.0F);
  }
  return lane;
}

void TileSum::finish() {
  if (!total_) return;
  const PhaseTimer timer(Phase::kRowOperations);
  parallel_for(total_.rows, 4096 / stride_, [&](int64_t begin, int64_t end) {
    const Matrix total = total_.slice(begin, end);
    for (int64_t r = 0; r < total.rows; ++r) std::fill_n(total.row(r), total.cols, 0.0F);
    for (const Matrix& lane : lanes_) {
      if (lane) transform_rows({.in = total, .out = total, .residual = lane.slice(begin, end)});
    }
  });
}

}  // namespace hindsight::cpu
