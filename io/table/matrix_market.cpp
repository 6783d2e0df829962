#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/text/cells.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/io/text/words.h>

namespace hindsight::table {
namespace {

using namespace text;

constexpr std::string_view kMatrixBanner = "MatrixMarket";

// Nodes cost memory even without edges, so the entries must back the size that a file claims.
constexpr int64_t kUnbackedMatrixRows = int64_t{1} << 20;
constexpr int64_t kMostMatrixRowsPerEntry = 100;

struct MatrixHeader {
  bool valued = false;
  bool symmetric = false;
  int64_t rows = 0;
  int64_t entries = 0;
};

// What follows the banner's first word. Some collections write one % before it, not two.
std::optional<std::string_view> after_matrix_banner(std::string_view text) {
  const size_t word = std::min(text.find_first_not_of("% \t\r\n"), text.size());
  if (word == 0 || !same_word(text.substr(word, kMatrixBanner.size()), kMatrixBanner)) {
    return std::nullopt;
  }
  return text.substr(word + kMatrixBanner.size());
}

MatrixHeader read_matrix_banner(CellReader& reader) {
  std::string_view line;
  while (reader.lines().next(line) && trimmed(line).empty()) line = {};
  const std::optional<std::string_view> kind = after_matrix_banner(line);
  if (!kind) {
    throw InputError(
        "{} does not begin with %%MatrixMarket; add that line, or if it is a plain edge list, "
        "rename it",
        reader.lines().stream().name());
  }
  const std::vector<std::string_view>& words = reader.cells();
  const bool complete = reader.split(*kind) && words.size() == 4;
  if (!complete || !same_word(words[0], "matrix") || !same_word(words[1], "coordinate") ||
      !is_one_of(words[2], {"pattern", "integer", "unsigned-integer", "real", "double"}) ||
      !is_one_of(words[3], {"general", "symmetric"})) {
    reader.lines().refuse(
        "a Matrix Market file of the kind '{}' holds no graph; expected 'matrix coordinate', then "
        "pattern, integer or real, then general or symmetric",
        printable(trimmed(*kind)));
  }
  return {.valued = !same_word(words[2], "pattern"), .symmetric = same_word(words[3], "symmetric")};
}

int64_t read_matrix_integer(const CellReader& reader, size_t cell, std::string_view what,
                            int64_t least, int64_t most) {
  const std::optional<int64_t> value = parse_integer(reader.cells()[cell]);
  if (value && *value >= least && *value <= most) return *value;
  reader.lines().refuse("the {} is '{}', but must be from {} to {}", what,
                        printable(reader.cells()[cell]), least, most);
}

MatrixHeader read_matrix_header(CellReader& reader) {
  MatrixHeader header = read_matrix_banner(reader);
  if (!reader.next() || reader.cells().size() != 3) {
    reader.lines().refuse("expected the numbers of rows, columns and entries");
  }
  header.rows = read_matrix_integer(reader, 0, "number of rows", 0, kSmallIds - 1);
  header.entries = read_matrix_integer(reader, 2, "number of entries", 0, int64_t{1} << 48);
  if (parse_integer(reader.cells()[1]) != header.rows) {
    reader.lines().refuse("the matrix is {} by {}, but a graph's is square", header.rows,
                          printable(reader.cells()[1]));
  }
  if (header.rows > kUnbackedMatrixRows + (kMostMatrixRowsPerEntry * header.entries)) {
    reader.lines().refuse("{} rows are too many for {} entries; drop the empty ones", header.rows,
                          header.entries);
  }
  return header;
}

float read_matrix_value(const CellReader& reader) {
  const std::optional<float> value = parse_float(reader.cells()[2]);
  if (value && std::isfinite(*value)) return *value;
  reader.lines().refuse("the value '{}' is not a finite number", printable(reader.cells()[2]));
}

}  // namespace

bool is_matrix_market(const TextFile& file) {
  return extension_of(file.name) == ".mtx" || after_matrix_banner(file.beginning()).has_value();
}

ListedEdges read_matrix_market(const TextFile& file, const LoadOptions& options) {
  if (!options.tables.attribute_columns.empty()) {
    throw InputError("{} is a Matrix Market file, which has no columns for --attribute-columns",
                     file.name);
  }
  CellReader reader(file.read(options.reporter), kBlanks);
  const MatrixHeader header = read_matrix_header(reader);
  const bool weighted = header.valued && options.tables.weight_column != "none";
  ListedEdges listed{.edges = EdgeSpool(weighted, options.disk)};
  int64_t entries = 0;
  for (; reader.next(); ++entries) {
    if (reader.cells().size() != (header.valued ? 3 : 2)) {
      reader.lines().refuse("expected a row, a column and {} value", header.valued ? "a" : "no");
    }
    const IdCode from = code_of_small(read_matrix_integer(reader, 0, "row", 1, header.rows));
    const IdCode to = code_of_small(read_matrix_integer(reader, 1, "column", 1, header.rows));
    const float weight = weighted ? read_matrix_value(reader) : 1;
    listed.edges.add(from, to, weight);
    if (header.symmetric && from != to) listed.edges.add(to, from, weight);
  }
  if (entries != header.entries) {
    throw InputError("{} has {} entries, but its header announces {}; copy it again", file.name,
                     entries, header.entries);
  }
  for (int64_t id = 1; id <= header.rows; ++id) listed.nodes.insert(code_of_small(id));
  return listed;
}

}  // namespace hindsight::table
