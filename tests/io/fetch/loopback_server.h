#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <hindsight/io/disk/descriptor.h>

namespace hindsight::test {

/// A port of 127.0.0.1 that nobody else can have, and that refuses connections until it listens.
/// From the first one on, the process uses no proxy.
class LoopbackPort {
 public:
  LoopbackPort();

  std::string address(std::string_view scheme = "http") const;
  int socket() const { return socket_.number(); }

 private:
  disk_io::Descriptor socket_;
  uint16_t number_ = 0;
};

struct ServedRequest {
  std::string path;
  int64_t first_byte = 0;
  std::string if_range;
};

struct ServedReply {
  int status = 200;
  std::string body;
  std::map<std::string, std::string> headers;
  bool stalls = false;  ///< After the body it waits for the client to hang up.
};

/// What a server that follows the rules answers for `content`.
ServedReply file_reply(const ServedRequest& request, const std::string& content,
                       const std::string& version = "\"one\"");
/// Breaks off after `bytes` of the body.
ServedReply cut_after(size_t bytes, ServedReply reply);

/// Answers one connection at a time, on a thread of its own.
class LoopbackServer {
 public:
  using Handler = std::function<ServedReply(const ServedRequest&)>;

  LoopbackServer();
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  std::string address(std::string_view scheme = "http") const { return port_.address(scheme); }
  /// Also forgets the requests so far.
  void answer_with(Handler handler);
  std::vector<ServedRequest> requests() const;

 private:
  void serve(int connection);

  LoopbackPort port_;
  mutable std::mutex mutex_;
  Handler handler_ = [](const ServedRequest&) { return ServedReply{.status = 404}; };
  std::vector<ServedRequest> requests_;
  std::thread thread_;
};

}  // namespace hindsight::test
