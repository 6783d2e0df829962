#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace hindsight::fetch {

struct HttpRequest {
  std::string address;
  /// From 1 on, asks for the rest of the file, provided that it is still the `version` given.
  int64_t first_byte = 0;
  std::string version;
  /// How long the server may take to accept the connection, or later send nothing.
  std::chrono::seconds patience;
};

/// The answer that redirects led to. A missing header is empty.
struct HttpHead {
  int64_t status = 0;
  std::optional<int64_t> content_length;
  std::string content_range;
  std::string etag;
  std::string last_modified;
};

/// What either function throws ends the request, and leaves http_get unchanged.
struct HttpListener {
  /// Gets the body of an answer that is no error, in pieces that are not empty. False hangs up.
  std::function<bool(const HttpHead& head, std::string_view bytes)> on_bytes;
  /// Called about once a second, or more often, even while nothing arrives.
  std::function<void()> on_wait;
};

struct HttpOutcome {
  int64_t status = 0;   ///< 0 without an answer.
  std::string failure;  ///< Empty if the answer is no error and no break in it was noticed.
};

/// The protocols that a request for `address` may be redirected to. Encryption is never given up.
inline const char* redirect_protocols(std::string_view address) {
  return address.starts_with("http://") ? "http,https" : "https";
}

/// Speaks HTTP and HTTPS alone, through the proxies that the environment names. It is defined by
/// http_curl.cpp, or in a build without libcurl by http_absent.cpp.
HttpOutcome http_get(const HttpRequest& request, const HttpListener& listener);

}  // namespace hindsight::fetch
