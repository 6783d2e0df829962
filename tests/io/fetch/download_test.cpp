#include <csignal>

#include <sys/resource.h>

#include <hindsight/core/budget.h>
#include <hindsight/io/fetch/download.h>
#include <hindsight/tests/io/fetch/loopback_server.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using fetch::DownloadError;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int64_t kFileBytes = 100'000;
constexpr int64_t kPartBytes = 30'000;

// The check of these tests knows a whole file by its closing bracket.
std::string bracketed_letters(uint64_t seed, int64_t bytes = kFileBytes) {
  Random random{RandomKey(seed)};
  std::string text = "[";
  while (std::ssize(text) < bytes - 1) text += static_cast<char>('a' + random.below(26));
  return text + "]";
}

struct StopRequest : std::exception {};

class Downloading : public ::testing::Test {
 protected:
  void download(const Reporter& reporter = {}, int patience_seconds = 60) {
    const auto check = [](const std::filesystem::path& path) {
      if (!read_bytes(path).ends_with(']')) throw InputError("it has no closing bracket");
    };
    fetch::download(
        {server_.address() + "/file", file(), "[", check, std::chrono::seconds(patience_seconds)},
        reporter);
  }
  auto downloading() {
    return [this] { download(); };
  }

  void answer_with(LoopbackServer::Handler handler) { server_.answer_with(std::move(handler)); }
  void answer_with(const ServedReply& reply) {
    answer_with([reply](const ServedRequest&) { return reply; });
  }
  void serve(const std::string& text, const std::string& version = "\"one\"") {
    answer_with([=](const ServedRequest& request) { return file_reply(request, text, version); });
  }

  // Leaves the first kPartBytes of content() behind.
  void break_off(const std::string& version = "\"one\"") {
    std::filesystem::remove(file());
    answer_with([this, version](const ServedRequest& request) {
      return cut_after(kPartBytes - request.first_byte, file_reply(request, content(), version));
    });
    EXPECT_THAT(downloading(), ::testing::Throws<DownloadError>());
    EXPECT_FALSE(std::filesystem::exists(file()));
  }

  void expect_download_of(const std::string& text, const Reporter& reporter = {}) {
    download(reporter);
    EXPECT_TRUE(read_bytes(file()) == text);
    EXPECT_THAT(kept(), ElementsAre("file"));
  }

  std::vector<int64_t> first_bytes_asked_for() const {
    std::vector<int64_t> bytes;
    for (const ServedRequest& request : server_.requests()) bytes.push_back(request.first_byte);
    return bytes;
  }

  const std::string& content() const { return content_; }
  const LoopbackServer& server() const { return server_; }
  std::filesystem::path file() const { return folder_ / "file"; }
  std::filesystem::path part() const { return folder_ / "file.partial"; }
  std::vector<std::string> kept() const { return names_in(folder_.path()); }

 private:
  ScratchFolder folder_;
  std::string content_ = bracketed_letters(1);
  LoopbackServer server_;
};

TEST_F(Downloading, ReportsProgressThatEndsOnlyWithTheFileInPlace) {
  serve(content());
  std::vector<int64_t> steps;
  const auto on_progress = [&](std::string_view task, int64_t done, int64_t total) {
    EXPECT_THAT(std::string(task), ::testing::StartsWith("downloading file"));
    if (done > 0 && done < kFileBytes) {
      EXPECT_TRUE(task.ends_with(readable_bytes(done) + " of " + readable_bytes(kFileBytes)));
    }
    EXPECT_LE(done, total);
    EXPECT_EQ(done == total, std::filesystem::exists(file()));
    steps.push_back(done);
  };
  expect_download_of(content(), {.on_progress = on_progress});
  EXPECT_TRUE(std::ranges::is_sorted(steps));
  EXPECT_EQ(steps.back(), kFileBytes);
}

TEST_F(Downloading, ResumesInALaterRunByETagOrByDate) {
  for (const std::string version : {"\"one\"", "Tue, 03 May 2016 01:11:14 GMT"}) {
    break_off(version);
    serve(content(), version);
    std::string notices;
    expect_download_of(content(), collect_notices(notices));
    EXPECT_THAT(first_bytes_asked_for(), ElementsAre(kPartBytes));
    EXPECT_EQ(server().requests().front().if_range, version);
    EXPECT_THAT(notices, HasSubstr("resuming file"));
  }
}

TEST_F(Downloading, GoesOnWhileEachConnectionBringsMore) {
  answer_with([&](const ServedRequest& request) {
    return cut_after(kPartBytes, file_reply(request, content()));
  });
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(0, 30'000, 60'000, 90'000));
}

TEST_F(Downloading, GivesUpWhenAConnectionGetsNoFurther) {
  answer_with(cut_after(kPartBytes, file_reply({}, content())));
  EXPECT_THAT(downloading(), Refuses<DownloadError>("the next run resumes"));
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(0, kPartBytes));
}

TEST_F(Downloading, KeepsNoPartOfAFileWithoutAStrongVersion) {
  for (const std::string version : {"", "W/\"one\""}) {
    break_off(version);
    EXPECT_THAT(kept(), IsEmpty());
  }
}

TEST_F(Downloading, StartsAgainIfTheServerIgnoresRanges) {
  break_off();
  answer_with(file_reply({}, content()));
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(kPartBytes));
}

TEST_F(Downloading, StartsAgainIfTheFileChanged) {
  break_off();
  serve(bracketed_letters(2), "\"two\"");
  expect_download_of(bracketed_letters(2));
}

TEST_F(Downloading, NoticesAChangeThatTheServerOverlooks) {
  const std::vector<std::pair<int64_t, std::string>> changes = {
      {kFileBytes, "\"two\""}, {kFileBytes, ""}, {kFileBytes + 1, "\"one\""}, {100, "\"one\""}};
  for (const auto& [bytes, version] : changes) {
    break_off();
    const std::string changed = bracketed_letters(2, bytes);
    answer_with([changed, tag = version](const ServedRequest& request) {
      return file_reply({.first_byte = request.first_byte}, changed, tag);
    });
    expect_download_of(changed);
    EXPECT_THAT(first_bytes_asked_for(), ElementsAre(kPartBytes, 0));
  }
}

TEST_F(Downloading, StartsAgainIfThePartBeginsElsewhere) {
  break_off();
  answer_with([&](const ServedRequest& request) {
    return file_reply({.first_byte = request.first_byte / 2}, content());
  });
  expect_download_of(content());
}

TEST_F(Downloading, StartsAgainWithoutTheRecordOfThePart) {
  write_bytes(part(), "[left by something else");
  serve(content());
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(0));
}

TEST_F(Downloading, OnlyChecksAPartThatHasAllBytes) {
  break_off();
  write_bytes(part(), content());
  serve(content());
  expect_download_of(content());
  EXPECT_THAT(server().requests(), IsEmpty());
}

TEST_F(Downloading, LetsNoErrorPageReplaceAPart) {
  break_off();
  answer_with(file_reply({}, "<html>Please sign in</html>"));
  EXPECT_THAT(downloading(), Refuses<DownloadError>("<html>Please sign in"));
  answer_with({.status = 503, .body = "[busy]"});
  EXPECT_THAT(downloading(), Refuses<DownloadError>("503"));
  serve(content());
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(kPartBytes));
}

TEST_F(Downloading, KeepsNothingOfAnAnswerThatIsNotTheFile) {
  const std::vector<std::pair<ServedReply, std::string>> answers = {
      {{.status = 404, .body = "[absent]"}, "404"},
      {{.status = 300, .body = "[choose]"}, "300"},
      {file_reply({.first_byte = 1}, "[[unasked]"), "206"},
      {file_reply({}, ""), "sent nothing"},
      {file_reply({}, "[an error"), "closing bracket"},
      {{.body = "[cut, with no length"}, "closing bracket"},
      {{.body = "5\r\n[cut]\r\n", .headers = {{"Transfer-Encoding", "chunked"}}}, "closed"}};
  for (const auto& [reply, cause] : answers) {
    answer_with(reply);
    EXPECT_THAT(downloading(), Refuses<DownloadError>(cause));
    EXPECT_THAT(kept(), IsEmpty()) << cause;
  }
}

TEST_F(Downloading, DropsAPartThatRunsPastTheEnd) {
  break_off();
  answer_with([&](const ServedRequest& request) {
    ServedReply reply = file_reply(request, content());
    reply.headers.erase("Content-Length");
    reply.body += "]";
    return reply;
  });
  EXPECT_THAT(downloading(), Refuses<DownloadError>("more than the 100000 bytes"));
  EXPECT_THAT(kept(), IsEmpty());
}

TEST_F(Downloading, TakesAFileOfUnstatedLength) {
  answer_with({.body = content()});
  expect_download_of(content());
}

TEST_F(Downloading, ResumesThroughARedirect) {
  break_off();
  answer_with([&](const ServedRequest& request) {
    if (request.path == "/moved") return file_reply(request, content());
    return ServedReply{302, "Moved", {{"Location", "/moved"}, {"ETag", "\"of the redirect\""}}};
  });
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(kPartBytes, kPartBytes));
}

TEST_F(Downloading, FollowsNoRedirectToAnotherProtocolOrInCircles) {
  const ScratchFolder elsewhere;
  write_bytes(elsewhere / "local", content());
  const LoopbackPort closed;
  const std::map<std::string, std::string> causes = {
      {"file://" + (elsewhere / "local").string(), "\"file\""},
      {closed.address("ftp") + "/file", "\"ftp\""},
      {"/file", "redirects"}};
  for (const auto& [location, cause] : causes) {
    answer_with({.status = 302, .headers = {{"Location", location}}});
    EXPECT_THAT(downloading(), Refuses<DownloadError>(cause));
    EXPECT_THAT(kept(), IsEmpty());
  }
}

TEST_F(Downloading, GivesUpOnAServerThatStalls) {
  answer_with({.headers = {{"Content-Length", "10"}}, .stalls = true});
  EXPECT_THAT([&] { download({}, 1); }, Refuses<DownloadError>("too slow"));
}

TEST_F(Downloading, StopsWithWhatTheReporterThrowsAndKeepsThePart) {
  ServedReply stalled = cut_after(kPartBytes, file_reply({}, content()));
  stalled.stalls = true;
  answer_with(stalled);
  const auto stop = [](std::string_view, int64_t done, int64_t) {
    if (done == kPartBytes) throw StopRequest();
  };
  EXPECT_THROW(download({.on_progress = stop}), StopRequest);
  serve(content());
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(kPartBytes));
}

TEST_F(Downloading, RefusesMoreThanTheDiskHolds) {
  answer_with({.body = "[", .headers = {{"Content-Length", std::to_string(INT64_MAX - 1)}}});
  EXPECT_THAT(downloading(), Refuses(file().string(), "free", "--root"));
  EXPECT_THAT(kept(), IsEmpty());
}

TEST_F(Downloading, ResumesAfterAFailedWrite) {
  serve(content());
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{kPartBytes, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const bool refused = ::testing::Value(downloading(), Refuses<Error>("cannot write", "partial"));
  setrlimit(RLIMIT_FSIZE, &before);
  std::ignore = std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(refused);
  expect_download_of(content());
  EXPECT_THAT(first_bytes_asked_for(), ElementsAre(0, kPartBytes));
}

}  // namespace
}  // namespace hindsight::test
