// The manual's links lead somewhere, and none of its C++ samples goes untested.

#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> lines_of(const fs::path& page) {
  std::vector<std::string> lines;
  std::ifstream file(page);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// As GitHub names them.
std::set<std::string> anchors_of(const fs::path& page) {
  std::set<std::string> anchors;
  for (const std::string& line : lines_of(page)) {
    if (!line.starts_with("##")) continue;
    std::string anchor;
    for (const unsigned char letter : line.substr(line.find(' ') + 1)) {
      if (letter == ' ' || letter == '-') anchor += '-';
      if (std::isalnum(letter) != 0) anchor += static_cast<char>(std::tolower(letter));
    }
    anchors.insert(anchor);
  }
  return anchors;
}

TEST(Manual, EveryLinkLeadsSomewhere) {
  const fs::path root = HINDSIGHT_SOURCE_DIR;
  std::vector<fs::path> pages{root / "README.md", root / "CONTRIBUTING.md"};
  for (const auto& file : fs::directory_iterator(root / "docs")) {
    if (file.path().extension() == ".md") pages.push_back(file);
  }
  const std::regex link(R"(\]\(([^):#]*)#?([^):]*)\))");
  int links = 0;
  for (const fs::path& page : pages) {
    for (const std::string& line : lines_of(page)) {
      for (std::sregex_iterator found(line.begin(), line.end(), link), end; found != end; ++found) {
        const fs::path target = found->length(1) > 0 ? page.parent_path() / found->str(1) : page;
        EXPECT_TRUE(fs::exists(target) &&
                    (found->length(2) == 0 || anchors_of(target).contains(found->str(2))))
            << page << ": " << found->str();
        ++links;
      }
    }
  }
  EXPECT_GT(links, 100);
}

TEST(Manual, EverySampleIsCompiled) {
  std::vector<std::string> code = lines_of(HINDSIGHT_SOURCE_DIR "/tests/docs/samples_test.cpp");
  code.push_back(lines_of(HINDSIGHT_SOURCE_DIR "/tests/docs/readme_sample.cpp").back());
  std::istringstream samples(HINDSIGHT_SAMPLES);
  for (std::string sample; samples >> sample;) {
    EXPECT_EQ(std::ranges::count(code, "#include <samples/" + sample + ">"), 1) << sample;
  }
}

}  // namespace
}  // namespace hindsight::test
