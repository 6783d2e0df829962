#include <algorithm>
#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/io/fetch/download.h>
#include <hindsight/io/fetch/free_space.h>
#include <hindsight/io/fetch/http.h>
#include <hindsight/io/fetch/partial_file.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight::fetch {
namespace {

constexpr int64_t kStatusWhole = 200;
constexpr int64_t kStatusPart = 206;
constexpr int64_t kStatusNoSuchPart = 416;

// A weak ETag does not promise the same bytes.
std::string version_of(const HttpHead& head) {
  return head.etag.starts_with('"') ? head.etag : head.last_modified;
}

// Some servers obey Range and overlook If-Range, so their word is not taken for it.
bool continues(const HttpHead& head, const PartialFile& partial) {
  const Edition& edition = partial.edition();
  return head.content_range.starts_with(fmt::format("bytes {}-", partial.size())) &&
         head.content_range.ends_with(fmt::format("/{}", edition.bytes)) &&
         (head.etag == edition.version || head.last_modified == edition.version);
}

class Downloader {
 public:
  Downloader(const Download& job, const Reporter& reporter)
      : job_(&job),
        reporter_(&reporter),
        task_("downloading " + job.file.filename().string()),
        partial_(job.file) {}

  void run() {
    if (partial_.size() > 0) {
      reporter_->notice(fmt::format("resuming {} after {} of {}", job_->file.filename().string(),
                                    readable_bytes(partial_.size()),
                                    readable_bytes(partial_.edition().bytes)));
    }
    if (!has_all_bytes()) request_while_it_helps();
    try {
      job_->check(partial_.path());
    } catch (const InputError& fault) {
      partial_.discard();
      throw DownloadError("what arrived was not the file, and was dropped ({})", fault.what());
    }
    const int64_t bytes = partial_.size();
    partial_.publish();
    reporter_->progress(task_, bytes, bytes);
  }

 private:
  bool has_all_bytes() const {
    return partial_.size() > 0 && partial_.size() == partial_.edition().bytes;
  }

  void request_while_it_helps() {
    for (int64_t furthest = partial_.size();; furthest = partial_.size()) {
      std::string failure = request();
      if (part_is_stale_) {
        partial_.discard();
        failure = request();
      }
      if (failure.empty()) return;
      if (!partial_.edition().resumable()) throw DownloadError("{}", failure);
      if (partial_.size() > furthest) continue;
      throw DownloadError("{}; the next run resumes after {} of {}", failure,
                          readable_bytes(partial_.size()),
                          readable_bytes(partial_.edition().bytes));
    }
  }

  // Makes one request. Returns why the file is still incomplete, or nothing if it is whole.
  std::string request() {
    const int64_t first_byte = partial_.size();
    receiving_ = part_is_stale_ = false;
    const HttpOutcome outcome =
        http_get({job_->address, first_byte, partial_.edition().version, job_->patience},
                 {.on_bytes = [this](const HttpHead& head,
                                     std::string_view bytes) { return receive(head, bytes); },
                  .on_wait = [this] { report(); }});
    if (outcome.status == kStatusNoSuchPart && first_byte > 0) part_is_stale_ = true;
    if (has_all_bytes()) return {};
    if (!outcome.failure.empty()) return outcome.failure;
    if (!receiving_) return fmt::format("the server sent nothing, with status {}", outcome.status);
    if (partial_.edition().bytes == 0) return {};  // Only the check can tell.
    return "the server sent only a part";
  }

  bool receive(const HttpHead& head, std::string_view bytes) {
    if (!std::exchange(receiving_, true) && !accept(head, bytes)) return false;
    const int64_t expected = partial_.edition().bytes;
    if (expected > 0 && std::ssize(bytes) > expected - partial_.size()) {
      partial_.discard();
      throw DownloadError("the server sent more than the {} bytes that it announced", expected);
    }
    partial_.append(bytes);
    return true;
  }

  bool accept(const HttpHead& head, std::string_view opening) {
    if (head.status == kStatusPart && partial_.size() > 0) {
      part_is_stale_ = !continues(head, partial_);
      if (part_is_stale_) return false;
      require_free_space(job_->file, partial_.edition().bytes - partial_.size());
      return true;
    }
    if (head.status != kStatusWhole) {
      throw DownloadError("the server answered with status {}", head.status);
    }
    if (job_->first_bytes.find(opening.front()) == std::string_view::npos) {
      throw DownloadError("the server sent something else, starting '{}'", printable(opening));
    }
    const int64_t bytes = head.content_length.value_or(0);
    require_free_space(job_->file, bytes - partial_.size());
    partial_.begin({bytes, version_of(head)});
    return true;
  }

  void report() const {
    const int64_t done = partial_.size();
    const int64_t total = partial_.edition().bytes;
    if (total > 0) {
      reporter_->progress(
          fmt::format("{}, {} of {}", task_, readable_bytes(done), readable_bytes(total)), done,
          std::max(total, done + 1));
    } else {
      reporter_->progress(fmt::format("{}, {} so far", task_, readable_bytes(done)), 0, 1);
    }
  }

  const Download* job_;
  const Reporter* reporter_;
  std::string task_;
  PartialFile partial_;
  bool receiving_ = false;      // Whether the present answer's body has begun.
  bool part_is_stale_ = false;  // Whether that answer says that the file has changed.
};

}  // namespace

void download(const Download& job, const Reporter& reporter) { Downloader(job, reporter).run(); }

}  // namespace hindsight::fetch
