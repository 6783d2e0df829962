#include <array>
#include <cstdlib>
#include <utility>

#include <netinet/in.h>
#include <sys/socket.h>

#include <hindsight/core/error.h>
#include <hindsight/tests/io/fetch/loopback_server.h>

namespace hindsight::test {
namespace {

// Up to the blank line, or until the client hangs up.
std::string receive_head(int connection) {
  std::string head;
  std::array<char, 1024> piece{};
  while (!head.ends_with("\r\n\r\n")) {
    const ssize_t got = recv(connection, piece.data(), piece.size(), 0);
    if (got <= 0) break;
    head.append(piece.data(), got);
  }
  return head;
}

std::string text_between(const std::string& text, const std::string& before, const char* after) {
  const size_t found = text.find(before);
  if (found == std::string::npos) return {};
  const size_t begin = found + before.size();
  return text.substr(begin, text.find(after, begin) - begin);
}

}  // namespace

LoopbackPort::LoopbackPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): once, before any server's thread
  static const bool no_proxy = setenv("no_proxy", "*", 1) == 0;
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof(place);
  if (!no_proxy || bind(socket(), generic, size) != 0 ||
      getsockname(socket(), generic, &size) != 0) {
    throw Error("cannot bind a port of 127.0.0.1");
  }
  number_ = ntohs(place.sin_port);
}

std::string LoopbackPort::address(std::string_view scheme) const {
  return fmt::format("{}://127.0.0.1:{}", scheme, number_);
}

ServedReply file_reply(const ServedRequest& request, const std::string& content,
                       const std::string& version) {
  ServedReply reply{.body = content};
  if (!version.empty()) reply.headers[version.ends_with('"') ? "ETag" : "Last-Modified"] = version;
  if (request.first_byte > 0 && (request.if_range.empty() || request.if_range == version)) {
    if (request.first_byte >= std::ssize(content)) return {.status = 416};
    reply.status = 206;
    reply.body.erase(0, request.first_byte);
    reply.headers["Content-Range"] =
        fmt::format("bytes {}-{}/{}", request.first_byte, content.size() - 1, content.size());
  }
  reply.headers["Content-Length"] = std::to_string(reply.body.size());
  return reply;
}

ServedReply cut_after(size_t bytes, ServedReply reply) {
  reply.body = reply.body.substr(0, bytes);
  return reply;
}

LoopbackServer::LoopbackServer() {
  if (listen(port_.socket(), 8) != 0) throw Error("cannot listen at {}", address());
  thread_ = std::thread([this] {
    while (true) {
      const disk_io::Descriptor connection(accept4(port_.socket(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!connection.is_open()) return;
      serve(connection.number());
    }
  });
}

LoopbackServer::~LoopbackServer() {
  shutdown(port_.socket(), SHUT_RDWR);
  thread_.join();
}

void LoopbackServer::answer_with(Handler handler) {
  const std::scoped_lock lock(mutex_);
  handler_ = std::move(handler);
  requests_.clear();
}

std::vector<ServedRequest> LoopbackServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void LoopbackServer::serve(int connection) {
  const std::string head = receive_head(connection);
  if (head.empty()) return;
  const ServedRequest request{
      .path = text_between(head, "GET ", " "),
      .first_byte = std::stoll("0" + text_between(head, "\nRange: bytes=", "-")),
      .if_range = text_between(head, "\nIf-Range: ", "\r")};
  std::unique_lock lock(mutex_);
  requests_.push_back(request);
  const ServedReply reply = handler_(request);
  lock.unlock();

  std::string text = fmt::format("HTTP/1.1 {} Answer\r\nConnection: close\r\n", reply.status);
  for (const auto& [name, value] : reply.headers) text += fmt::format("{}: {}\r\n", name, value);
  text += "\r\n" + reply.body;
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  if (reply.stalls) receive_head(connection);
}

}  // namespace hindsight::test
