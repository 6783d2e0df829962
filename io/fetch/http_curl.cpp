#include <array>
#include <cstdlib>
#include <exception>
#include <memory>

#include <curl/curl.h>

#include <hindsight/core/error.h>
#include <hindsight/io/fetch/http.h>

namespace hindsight::fetch {
namespace {

constexpr const char* kProtocols = "http,https";
constexpr long kMostRedirects = 10;
constexpr long kReceiveBytes = 1 << 19;

// The curl program reads these, but the library does not. Firewalls that inspect HTTPS need them.
const char* certificates_of_environment() {
  for (const char* name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    const char* file = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never call setenv
    if (file != nullptr && *file != '\0') return file;
  }
  return nullptr;
}

class CurlTransfer {
 public:
  CurlTransfer(const HttpRequest& request, const HttpListener& listener) : listener_(&listener) {
    if (!handle_) throw Error("cannot start libcurl");
    set(CURLOPT_URL, request.address.c_str());
    set(CURLOPT_USERAGENT, "hindsight");
    set(CURLOPT_PROTOCOLS_STR, kProtocols);
    set(CURLOPT_REDIR_PROTOCOLS_STR, redirect_protocols(request.address));
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, kMostRedirects);
    if (const char* file = certificates_of_environment()) set(CURLOPT_CAINFO, file);

    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, long{request.patience.count()});
    set(CURLOPT_LOW_SPEED_TIME, long{request.patience.count()});
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_ERRORBUFFER, failure_.data());

    set(CURLOPT_BUFFERSIZE, kReceiveBytes);
    set(CURLOPT_WRITEFUNCTION, &CurlTransfer::on_bytes);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &CurlTransfer::on_wait);
    set(CURLOPT_XFERINFODATA, this);
    if (request.first_byte > 0) ask_for_rest(request);
  }
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;

  HttpOutcome run() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    if (code == CURLE_OK) return {status()};
    return {status(), failure_.front() != '\0' ? failure_.data() : curl_easy_strerror(code)};
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(handle_.get(), option, value);
    if (code != CURLE_OK) throw Error("cannot set up libcurl: {}", curl_easy_strerror(code));
  }

  // CURLOPT_RESUME_FROM would fail where the server sends the whole file instead.
  void ask_for_rest(const HttpRequest& request) {
    headers_.reset(curl_slist_append(nullptr, ("If-Range: " + request.version).c_str()));
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_RANGE, fmt::format("{}-", request.first_byte).c_str());
  }

  int64_t status() const {
    long code = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  std::string header(const char* name) const {
    constexpr int kLastRequest = -1;
    curl_header* found = nullptr;
    const CURLHcode code =
        curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, kLastRequest, &found);
    return code == CURLHE_OK ? found->value : "";
  }

  HttpHead read_head() const {
    curl_off_t length = -1;
    curl_easy_getinfo(handle_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    return {.status = status(),
            .content_length = length >= 0 ? std::optional<int64_t>(length) : std::nullopt,
            .content_range = header("Content-Range"),
            .etag = header("ETag"),
            .last_modified = header("Last-Modified")};
  }

  // Whether to go on. No exception may cross libcurl's frames, so one waits here until they return.
  template <typename Step>
  bool guarded(const Step& step) noexcept {
    try {
      return !thrown_ && step();
    } catch (...) {
      thrown_ = std::current_exception();
      return false;
    }
  }

  static size_t on_bytes(const char* bytes, size_t /*one*/, size_t count, void* transfer) {
    auto& self = *static_cast<CurlTransfer*>(transfer);
    const bool taken = count > 0 && self.guarded([&] {
      if (!self.head_) self.head_ = self.read_head();
      return self.listener_->on_bytes(*self.head_, {bytes, count});
    });
    return taken ? count : 0;
  }

  static int on_wait(void* transfer, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& self = *static_cast<CurlTransfer*>(transfer);
    const bool go_on = self.guarded([&] {
      self.listener_->on_wait();
      return true;
    });
    return go_on ? 0 : 1;
  }

  const HttpListener* listener_;
  std::optional<HttpHead> head_;
  std::exception_ptr thrown_;
  std::array<char, CURL_ERROR_SIZE> failure_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  // Last, because it points into the others.
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

HttpOutcome http_get(const HttpRequest& request, const HttpListener& listener) {
  return CurlTransfer(request, listener).run();
}

}  // namespace hindsight::fetch
