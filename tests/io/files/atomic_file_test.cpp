#include <csignal>
#include <thread>

#include <sys/resource.h>
#include <sys/wait.h>

#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

void write_text(const std::filesystem::path& path, const std::string& text) {
  write_file_atomically(path, [&](std::ostream& out) { out << text; });
}

TEST(AtomicFile, KeepsTheOldFileUntilTheNewOneIsWhole) {
  const ScratchFolder folder;
  write_text(folder / "file", "old");
  write_file_atomically(folder / "file", [&](std::ostream& out) {
    out << "new" << std::flush;
    EXPECT_EQ(read_bytes(folder / "file"), "old");
  });
  EXPECT_EQ(read_bytes(folder / "file"), "new");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("file"));
}

TEST(AtomicFile, OverlappingWritersDoNotMix) {
  const ScratchFolder folder;
  write_file_atomically(folder / "file", [&](std::ostream& out) {
    out << "first " << std::flush;
    write_text(folder / "file", "the second writer's text");
    out << "writer";
  });
  EXPECT_EQ(read_bytes(folder / "file"), "first writer");
}

TEST(AtomicFile, LeavesNothingBehindWhenTheWriterThrows) {
  const ScratchFolder folder;
  write_text(folder / "file", "old");
  const auto give_up = [](std::ostream& out) {
    out << "half" << std::flush;
    throw Error("gave up");
  };
  EXPECT_THAT([&] { write_file_atomically(folder / "file", give_up); }, Refuses<Error>("gave up"));
  EXPECT_EQ(read_bytes(folder / "file"), "old");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("file"));
}

TEST(AtomicFile, NamesThePathAndTheCauseWhenAWriteFails) {
  const ScratchFolder folder;
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{.rlim_cur = 1 << 20, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  EXPECT_THAT([&] { write_text(folder / "big", std::string(2 << 20, 'x')); },
              Refuses<Error>("/big", "too large"));
  EXPECT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  EXPECT_NE(std::signal(SIGXFSZ, handler), SIG_ERR);
  EXPECT_THAT(names_in(folder.path()), IsEmpty());
}

TEST(AtomicFile, RefusesAPlaceThatCannotHoldAFile) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { write_text(folder / "no/file", ""); }, Refuses("no/file", "No such file"));
  EXPECT_THAT([&] { write_text(folder.path(), ""); }, Refuses("is a folder"));
}

TEST(AtomicFile, WritesThroughALink) {
  const ScratchFolder folder;
  write_text(folder / "file", "old");
  std::filesystem::create_symlink(folder / "file", folder / "link");
  write_text(folder / "link", "new");
  EXPECT_EQ(read_bytes(folder / "file"), "new");
}

TEST(AtomicFolder, AppearsWholeOrNotAtAll) {
  const ScratchFolder folder;
  const auto give_up = [](const std::filesystem::path& draft) {
    write_text(draft / "a", "");
    throw Error("gave up");
  };
  EXPECT_THAT([&] { write_folder_atomically(folder / "out", give_up); }, Refuses<Error>("gave up"));
  EXPECT_THAT(names_in(folder.path()), IsEmpty());

  write_folder_atomically(folder / "new/out/", [&](const std::filesystem::path& draft) {
    write_text(draft / "a", "");
    EXPECT_FALSE(std::filesystem::exists(folder / "new/out"));
  });
  EXPECT_THAT(names_in(folder / "new/out"), ElementsAre("a"));
}

TEST(AtomicFolder, SparesAFolderThatWasFilledMeanwhile) {
  const ScratchFolder folder;
  const auto race = [&](const std::filesystem::path& draft) {
    write_text(draft / "ours", "");
    write_bytes(folder / "out/theirs", "");
  };
  EXPECT_THAT([&] { write_folder_atomically(folder / "out", race); }, Refuses<Error>("/out"));
  EXPECT_THAT(names_in(folder / "out"), ElementsAre("theirs"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("out"));
}

// A process that is killed while it writes a file and a folder into `folder`.
void die_while_writing(const std::filesystem::path& folder) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    write_folder_atomically(folder / "dataset", [&](const std::filesystem::path& draft) {
      write_text(draft / "part", "done");
      write_file_atomically(folder / "checkpoint", [](std::ostream&) { kill(getpid(), SIGKILL); });
    });
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  ASSERT_THAT(names_in(folder), SizeIs(3)) << "two drafts, and the folder's lock";
}

TEST(AbandonedDrafts, AreRemovedByTheNextWriter) {
  const ScratchFolder folder;
  die_while_writing(folder.path());
  write_text(folder / "other", "");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("other"));
}

TEST(AbandonedDrafts, DoNotMakeADestinationFull) {
  const ScratchFolder folder;
  die_while_writing(folder / "out");
  write_folder_atomically(folder / "out", [](const auto& draft) { write_text(draft / "a", ""); });
  EXPECT_THAT(names_in(folder / "out"), ElementsAre("a"));
}

TEST(AbandonedDrafts, AreToldFromLiveOnesAndFromOtherFiles) {
  const ScratchFolder folder;
  write_bytes(folder / ".hindsight-notes", "");
  write_bytes(folder / "mine.tmp", "");
  std::filesystem::create_symlink(folder / "mine.tmp", folder / ".hindsight-link.tmp");
  write_folder_atomically(folder / "out", [&](const std::filesystem::path& draft) {
    write_text(draft / "a", "");
    write_file_atomically(folder / "file", [&](std::ostream&) {
      remove_abandoned_drafts(folder.path());
      EXPECT_THAT(names_in(folder.path()), SizeIs(6));
    });
  });
  EXPECT_THAT(names_in(folder / "out"), ElementsAre("a"));
  remove_abandoned_drafts(folder / "missing");
}

// On NFS and Lustre, that is all that another machine sees.
TEST(AbandonedDrafts, AreToldFromALiveFolderByALockOnARegularFile) {
  const ScratchFolder folder;
  write_folder_atomically(folder / "out", [&](std::filesystem::path draft) {
    draft.replace_extension(".lock");
    EXPECT_TRUE(std::filesystem::is_regular_file(draft));
    EXPECT_FALSE(FileLock::try_lock_existing(draft));
    EXPECT_TRUE(holds_only_drafts(folder.path()));
  });
  EXPECT_THAT(names_in(folder.path()), ElementsAre("out"));
  EXPECT_FALSE(holds_only_drafts(folder.path()));
}

TEST(AbandonedDrafts, CanBeSweptWhileOthersBeginToWrite) {
  const ScratchFolder folder;
  const std::jthread sweeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) remove_abandoned_drafts(folder.path());
  });
  for (int round = 0; round < 100; ++round) {
    write_text(folder / "file", std::to_string(round));
    ASSERT_EQ(read_bytes(folder / "file"), std::to_string(round));
    write_folder_atomically(folder / std::to_string(round),
                            [](const auto& draft) { write_bytes(draft / "a", "whole"); });
    ASSERT_EQ(read_bytes(folder / std::to_string(round) / "a"), "whole");
  }
}

}  // namespace
}  // namespace hindsight::test
