#include <algorithm>
#include <utility>

#include <hindsight/core/progress.h>
#include <hindsight/io/text/encoding.h>
#include <hindsight/io/text/lines.h>
#include <hindsight/io/text/text_file.h>
#include <hindsight/io/text/words.h>

namespace hindsight::text {
namespace {

class ReportingStream final : public ByteStream {
 public:
  ReportingStream(std::unique_ptr<ByteStream> stream, const Reporter& reporter)
      : ByteStream(stream->name()),
        stream_(std::move(stream)),
        task_("reading " + std::filesystem::path(name()).filename().string()),
        progress_(reporter, task_, stream_->stored_size()) {}

  int64_t stored_size() const override { return stream_->stored_size(); }
  int64_t stored_position() const override { return stream_->stored_position(); }

 private:
  size_t read_some(std::span<std::byte> out) override {
    if (finished_) return 0;
    const size_t count = stream_->read(out);
    const int64_t position = stored_position();
    progress_.advance(position - std::exchange(reported_, position));
    finished_ = count == 0;
    if (finished_) progress_.finish();
    return count;
  }

  std::unique_ptr<ByteStream> stream_;
  std::string task_;
  Progress progress_;
  int64_t reported_ = 0;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> TextFile::open() const {
  return encoding.empty() ? open_stream(name) : decoded(open_stream(name), encoding);
}

std::unique_ptr<ByteStream> TextFile::read(const Reporter& reporter) const {
  return std::make_unique<ReportingStream>(open(), reporter);
}

std::string TextFile::beginning() const {
  const std::string start(open()->peek(1024));
  return start.substr(start.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0);
}

std::string extension_of(std::string_view file) {
  std::string folded(file);
  std::ranges::transform(folded, folded.begin(), lower);
  const std::filesystem::path path = folded;
  return (path.extension() == ".gz" ? path.stem() : path).extension().string();
}

}  // namespace hindsight::text
