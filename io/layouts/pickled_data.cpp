#include <cstring>
#include <memory>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/layouts/pickle.h>
#include <hindsight/io/layouts/pickled_data.h>
#include <hindsight/io/layouts/sparse_arrays.h>
#include <hindsight/io/text/encoding.h>

namespace hindsight {
namespace {

// Walks a pickle that should hold `expected`, and says so wherever it does not.
class PickleReader {
 public:
  using Kind = PickleValue::Kind;

  PickleReader(const std::filesystem::path& path, std::string_view expected)
      : pickle_(path.string(), InputFile(path).read_all()), expected_(expected) {}

  const Pickle& pickle() const { return pickle_; }

  void require(bool holds) const {
    if (!holds) throw InputError("{} is damaged, or does not hold {}", pickle_.name(), expected_);
  }

  int64_t integer(const PickleValue& value) const {
    require(value.kind == Kind::kInteger);
    return value.integer;
  }

  std::vector<int64_t> integers(const PickleValue& sequence) const {
    require(sequence.kind == Kind::kTuple || sequence.kind == Kind::kList);
    std::vector<int64_t> values;
    values.reserve(sequence.items.size());
    for (const PickleValue* value : sequence.items) values.push_back(integer(*value));
    return values;
  }

  const PickleValue& attribute(const PickleValue& object, std::string_view name) const {
    const PickleValue& dict = state(object, Kind::kDict);
    size_t key = 0;
    while (key < dict.items.size() && dict.items[key]->text != name) key += 2;
    return item(dict, key + 1);
  }

  Array array(const PickleValue& value) const {
    if (value.is_call(PickleClass::kArrayFromBuffer)) {  // (bytes, dtype, shape, order)
      const std::string_view order = item(value, 3).text;
      require(order == "C" || order == "F");
      return make_array(item(value, 1), item(value, 2), order == "F", item(value, 0));
    }
    require(value.is_call(PickleClass::kArrayMaker));
    const PickleValue& parts = state(value, Kind::kTuple);  // (version, shape, dtype, order, bytes)
    return make_array(item(parts, 2), item(parts, 1), integer(item(parts, 3)) != 0, item(parts, 4));
  }

 private:
  const PickleValue& item(const PickleValue& value, size_t index) const {
    require(index < value.items.size());
    return *value.items[index];
  }

  const PickleValue& state(const PickleValue& object, Kind kind) const {
    require(object.state != nullptr && object.state->kind == kind);
    return *object.state;
  }

  std::string bytes(const PickleValue& value) const {
    if (value.kind == Kind::kText) return std::string(value.text);
    require(value.is_call(PickleClass::kEncode) && item(value, 1).text == "latin1");
    const auto decoded = text::recoded(std::string(item(value, 0).text), "UTF-8", "ISO-8859-1");
    require(decoded.has_value());
    return decoded.value_or("");
  }

  Array make_array(const PickleValue& dtype, const PickleValue& shape, bool fortran_order,
                   const PickleValue& data) const {
    require(dtype.is_call(PickleClass::kDtype));
    const std::string byte_order(item(state(dtype, Kind::kTuple), 1).text);
    const auto content = std::make_shared<const std::string>(bytes(data));
    return {pickle_.name(),
            {.dtype = byte_order + std::string(item(dtype, 0).text),
             .shape = integers(shape),
             .fortran_order = fortran_order},
            std::ssize(*content),
            [content](int64_t offset, std::span<std::byte> out) {
              std::memcpy(out.data(), content->data() + offset, out.size());
            }};
  }

  Pickle pickle_;
  std::string_view expected_;
};

}  // namespace

Array read_pickled_array(const std::filesystem::path& path) {
  const PickleReader reader(path, "a NumPy array");
  return reader.array(reader.pickle().root());
}

Features read_pickled_csr(const std::filesystem::path& path) {
  const PickleReader reader(path, "a SciPy CSR matrix");
  const PickleValue& matrix = reader.pickle().root();
  reader.require(matrix.is_call(PickleClass::kCsrMatrix));
  const std::vector<int64_t> shape = reader.integers(reader.attribute(matrix, "_shape"));
  reader.require(shape.size() == 2 && shape[0] >= 0 && shape[1] >= 0);
  if (shape[1] > layouts::kMostSparseColumns) {
    throw InputError("{} claims {} columns, and at most {} are read; copy it again", path.string(),
                     shape[1], layouts::kMostSparseColumns);
  }
  const auto part = [&](std::string_view name) {
    return reader.array(reader.attribute(matrix, name));
  };
  const Array starts = part("indptr");
  reader.require(starts.size() - 1 == shape[0]);
  return layouts::read_csr(
      ArraySet(path.string(),
               {{"indptr", starts}, {"indices", part("indices")}, {"data", part("data")}}),
      shape[1]);
}

std::vector<KeyedList> read_pickled_lists(const std::filesystem::path& path) {
  const PickleReader reader(path, "a dict of lists of integers");
  const PickleValue& dict = reader.pickle().root();
  reader.require(dict.kind == PickleValue::Kind::kDict);
  std::vector<KeyedList> lists;
  int64_t total = 0;
  for (size_t key = 0; key < dict.items.size(); key += 2) {
    lists.push_back(
        {.key = reader.integer(*dict.items[key]), .values = reader.integers(*dict.items[key + 1])});
    // Many keys can share one long list, and so make a small file enormous.
    total += std::ssize(lists.back().values);
    reader.require(total <= reader.pickle().size());
  }
  return lists;
}

}  // namespace hindsight
