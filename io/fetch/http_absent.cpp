#include <hindsight/io/fetch/http.h>

namespace hindsight::fetch {

HttpOutcome http_get(const HttpRequest& /*request*/, const HttpListener& /*listener*/) {
  return {.failure = "Hindsight was built without libcurl"};
}

}  // namespace hindsight::fetch
