#include <hindsight/tests/io/fetch/loopback_server.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

TEST(WithoutCurl, SaysWhichFileToPutWhere) {
  const ScratchFolder root;
  const LoopbackPort closed;
  const LoadOptions options{.root = root.path(), .mirror = closed.address()};
  EXPECT_THAT([&] { load_dataset("ppi", options); },
              Refuses("built without libcurl",
                      "https://data.dgl.ai/dataset/ppi.zip to " + (root / "ppi.zip").string()));
}

}  // namespace
}  // namespace hindsight::test
