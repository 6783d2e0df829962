#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/layouts/csv_array.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::layouts {
namespace {

template <typename T>
class CsvRows {
 public:
  CsvRows(StreamOpener open, int64_t rows, int64_t columns)
      : open_(std::move(open)), rows_(rows), columns_(columns) {}

  void read(int64_t offset, std::span<std::byte> out) {
    const std::scoped_lock lock(mutex_);
    const int64_t row_bytes = columns_ * int64_t{sizeof(T)};
    const int64_t first = offset / row_bytes;
    const int64_t end = first + (std::ssize(out) / row_bytes);
    // The reader is put back only if this read succeeds and there is more to read.
    std::unique_ptr<text::LineReader> lines = std::move(lines_);
    if (!lines || first < next_row_) {
      lines = std::make_unique<text::LineReader>(open_());
      next_row_ = 0;
    }
    std::vector<T> numbers;
    numbers.reserve(out.size() / sizeof(T));
    for (; next_row_ < end; ++next_row_) {
      if (next_row_ <= first) numbers.clear();
      append_next_row(*lines, numbers);
    }
    std::ranges::copy(std::as_bytes(std::span(numbers)), out.begin());
    if (next_row_ < rows_) {
      lines_ = std::move(lines);
    } else if (text::append_row(*lines, numbers) > 0) {
      lines->refuse("the dataset declares only {} rows; download it again", rows_);
    }
  }

 private:
  void append_next_row(text::LineReader& lines, std::vector<T>& numbers) const {
    const int64_t count = text::append_row(lines, numbers);
    if (count == columns_) return;
    if (count > 0)
      lines.refuse("expected {} numbers, as in the first row, got {}", columns_, count);
    throw InputError("{} has {} rows, but the dataset declares {}; download it again",
                     lines.stream().name(), next_row_, rows_);
  }

  StreamOpener open_;
  int64_t rows_;
  int64_t columns_;
  std::mutex mutex_;
  std::unique_ptr<text::LineReader> lines_;
  int64_t next_row_ = 0;
};

int64_t count_remaining_rows(text::LineReader& lines, const Reporter& reporter) {
  constexpr int64_t kLinesPerReport = 1 << 14;
  Progress progress(reporter, "counting lines", lines.stream().stored_size());
  int64_t count = 0;
  int64_t reported = 0;
  for (std::string_view line; lines.next(line);) {
    if (line.find_first_not_of(" \t") != std::string_view::npos) ++count;
    if (lines.number() % kLinesPerReport != 0) continue;
    const int64_t position = lines.stream().stored_position();
    progress.advance(position - std::exchange(reported, position));
  }
  progress.finish();
  return count;
}

}  // namespace

template <typename T>
Array open_csv_array(const StreamOpener& open, const Reporter& reporter,
                     std::optional<int64_t> rows) {
  text::LineReader lines(open());
  const std::string& name = lines.stream().name();
  std::vector<T> first;
  const int64_t columns = std::max<int64_t>(text::append_row(lines, first), 1);
  const auto count = [&] { return first.empty() ? 0 : 1 + count_remaining_rows(lines, reporter); };
  const int64_t stored = lines.stream().stored_size();
  // Readers allocate by the shape, so a claim of more numbers than bytes is not taken on trust.
  const bool doubtful = rows && *rows > stored / columns;
  if (!rows) rows = count();
  if (first.empty() != (*rows == 0) || *rows > most_inflated_size(stored) / 2 / columns ||
      (doubtful && count() < *rows)) {
    throw InputError("{} cannot have the {} rows that the dataset declares; download it again",
                     name, *rows);
  }
  const auto reader = std::make_shared<CsvRows<T>>(open, *rows, columns);
  return {name,
          {.dtype = std::is_same_v<T, float> ? "=f4" : "=i8", .shape = {*rows, columns}},
          *rows * columns * int64_t{sizeof(T)},
          std::bind_front(&CsvRows<T>::read, reader)};
}

template Array open_csv_array<int64_t>(const StreamOpener&, const Reporter&,
                                       std::optional<int64_t>);
template Array open_csv_array<float>(const StreamOpener&, const Reporter&, std::optional<int64_t>);

}  // namespace hindsight::layouts
