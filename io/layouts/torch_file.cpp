#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/layouts/pickle.h>
#include <hindsight/io/layouts/torch_file.h>
#include <hindsight/io/source/source.h>

namespace hindsight::layouts {
namespace {

constexpr std::string_view kTorchPickle = "data.pkl";

// All members are in one folder, of any name.
const ZipMember* find_torch_pickle(const ZipArchive& archive) {
  const auto found = std::ranges::find_if(archive.members(), [](const ZipMember& member) {
    const size_t slash = member.name.find('/');
    return slash != std::string::npos && member.name.substr(slash + 1) == kTorchPickle;
  });
  return found == archive.members().end() ? nullptr : &*found;
}

int64_t element_bytes(const TorchTensor& tensor) { return tensor.dtype.back() - '0'; }

class TorchReader {
 public:
  using Kind = PickleValue::Kind;

  TorchReader(const ZipArchive& archive, const ZipMember& pickle, const Reporter& reporter)
      : archive_(archive),
        reporter_(reporter),
        folder_(pickle.name.substr(0, pickle.name.size() - kTorchPickle.size())),
        pickle_(archive.name(), archive.open(pickle)->read_all(kLargestTorchPickle)) {
    const ZipMember* const order = archive.find(folder_ + "byteorder");
    if (order != nullptr && archive.open(*order)->peek(3) == "big") byte_order_ = '>';
  }

  std::array<std::vector<TorchGraph>, 3> read() {
    std::array<std::vector<TorchGraph>, 3> sets;
    std::set<std::string_view> keys;
    const auto& sequences = sequence(pickle_.root());
    require(sequences.size() == sets.size(), "it is no sequence of three");
    for (size_t set = 0; set < sets.size(); ++set) {
      const auto& dicts = sequence(*sequences[set]);
      require(std::ssize(dicts) <= kMostTorchGraphs, "a sequence has over a million graphs");
      for (const PickleValue* dict : dicts) {
        sets[set].push_back({.x = tensor(field(*dict, "x")),
                             .edge_index = tensor(field(*dict, "edge_index")),
                             .y = tensor(field(*dict, "y"))});
        const PickleValue* const attributes = find_field(*dict, "edge_attr");
        if (attributes && attributes->kind != Kind::kNone)
          sets[set].back().edge_attr = tensor(*attributes);
        for (size_t key = 0; key < dict->items.size(); key += 2)
          keys.emplace(dict->items[key]->text);
      }
    }
    for (const char* used : {"x", "edge_index", "y", "edge_attr"}) keys.erase(used);
    report_unused(archive_.name(), {keys.begin(), keys.end()}, reporter_);
    return sets;
  }

 private:
  void require(bool holds, std::string_view otherwise) const {
    if (holds) return;
    throw InputError(
        "{} must hold training, validation and test lists of dicts with the tensors x, edge_index "
        "and y, but {}",
        archive_.name(), otherwise);
  }

  const std::vector<const PickleValue*>& sequence(const PickleValue& value) const {
    require(value.kind == Kind::kTuple || value.kind == Kind::kList, "a list is something else");
    return value.items;
  }

  int64_t count(const PickleValue& value) const {
    require(value.kind == Kind::kInteger && value.integer >= 0, "a tensor is damaged");
    return value.integer;
  }

  const PickleValue* find_field(const PickleValue& dict, std::string_view name) const {
    constexpr size_t kMostFields = 100;
    require(dict.kind == Kind::kDict && dict.items.size() <= 2 * kMostFields,
            "a graph is no dict of a few tensors");
    size_t key = 0;
    while (key < dict.items.size() && dict.items[key]->text != name) key += 2;
    return key < dict.items.size() ? dict.items[key + 1] : nullptr;
  }

  const PickleValue& field(const PickleValue& dict, std::string_view name) const {
    const PickleValue* const found = find_field(dict, name);
    require(found != nullptr, fmt::format("a graph has no {}", name));
    return *found;
  }

  // The arguments are (storage, offset, shape, strides, ...), and the storage's persistent id is
  // ("storage", class, key, device, size).
  TorchTensor tensor(const PickleValue& call) {
    require(call.is_call(PickleClass::kTensorMaker) && call.items.size() >= 4 &&
                call.items[0]->kind == Kind::kPersistentId,
            "one of those is no tensor");
    const auto& id = sequence(*call.items[0]->items.front());
    require(id.size() >= 3 && id[1]->kind == Kind::kClass && id[1]->callee == PickleClass::kStorage,
            "a tensor is damaged");
    TorchTensor found{.storage = archive_.find(fmt::format("{}data/{}", folder_, id[2]->text)),
                      .dtype = byte_order_ + std::string(id[1]->text),
                      .offset = count(*call.items[1])};
    require(found.storage != nullptr, "a tensor's storage is missing");
    const auto& shape = sequence(*call.items[2]);
    const auto& strides = sequence(*call.items[3]);
    require((shape.size() == 1 || shape.size() == 2) && strides.size() == shape.size(),
            "a tensor is no vector or matrix");
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      found.shape[axis] = count(*shape[axis]);
      found.strides[axis] = count(*strides[axis]);
    }
    place(found);
    return found;
  }

  void place(TorchTensor& tensor) {
    const auto [rows, columns] = tensor.shape;
    if (rows == 0 || columns == 0) return;
    const int64_t elements = tensor.storage->size / element_bytes(tensor);
    // Divides, because absurd sizes would overflow the products.
    int64_t room = elements - 1 - tensor.offset;
    for (const size_t axis : {0, 1}) {
      const int64_t steps = tensor.shape[axis] - 1;
      require(room >= 0 && rows <= elements / columns &&
                  (steps == 0 || tensor.strides[axis] <= room / steps),
              "a tensor is larger than its storage");
      room -= steps * tensor.strides[axis];
    }
    // Many graphs can share one tensor, and so make a small file enormous.
    require_plausible_inflation(archive_.name(), archive_.stored_size(), tensor.storage->size);
    viewed_bytes_ += rows * columns * element_bytes(tensor);
    require_plausible_inflation(archive_.name(), archive_.stored_size(), viewed_bytes_);
    if (rows * columns == elements) return;
    auto& shared = shared_[tensor.storage];
    if (!shared)
      shared = std::make_shared<Seekable>(archive_.open_seekable(*tensor.storage, reporter_));
    tensor.shared_storage = shared;
  }

  const ZipArchive& archive_;
  const Reporter& reporter_;
  std::string folder_;
  Pickle pickle_;
  char byte_order_ = '<';
  int64_t viewed_bytes_ = 0;
  std::map<const ZipMember*, std::shared_ptr<const Seekable>> shared_;
};

}  // namespace

bool is_torch_archive(const ZipArchive& archive) { return find_torch_pickle(archive) != nullptr; }

std::array<std::vector<TorchGraph>, 3> read_torch_graphs(const ZipArchive& archive,
                                                         const LoadOptions& options) {
  const ZipMember* const pickle = find_torch_pickle(archive);
  if (!pickle) throw InputError("{} was not written by torch.save", archive.name());
  require_room_for(archive.name(),
                   std::min(pickle->size, kLargestTorchPickle) * Pickle::kBytesPerByte, options);
  return TorchReader(archive, *pickle, options.reporter).read();
}

Array open_tensor(const ZipArchive& archive, const TorchTensor& tensor, std::string name) {
  const int64_t size = element_bytes(tensor);
  const int64_t bytes = tensor.shape[0] * tensor.shape[1] * size;
  // Whatever its strides, the tensor is shown as lines along the axis whose elements lie closer.
  const bool by_column =
      tensor.shape[1] == 1 || (tensor.shape[0] > 1 && tensor.strides[0] < tensor.strides[1]);
  const int64_t length = tensor.shape[by_column ? 0 : 1];
  const int64_t step = tensor.strides[by_column ? 0 : 1];
  const int64_t line_step = tensor.strides[by_column ? 1 : 0];
  const Seekable storage =
      tensor.shared_storage ? *tensor.shared_storage : archive.open_seekable(*tensor.storage, {});
  const auto read = [=, start = tensor.offset](int64_t offset, std::span<std::byte> out) {
    for (int64_t at = offset / size; !out.empty();) {
      int64_t run = step == 1 ? length - (at % length) : 1;
      if (step == 1 && line_step == length) run = std::ssize(out);
      run = std::min(run, std::ssize(out) / size);
      storage.read((start + (at / length * line_step) + (at % length * step)) * size,
                   out.first(run * size));
      out = out.subspan(run * size);
      at += run;
    }
  };
  return {std::move(name),
          {.dtype = tensor.dtype,
           .shape = {tensor.shape[0], tensor.shape[1]},
           .fortran_order = by_column},
          bytes,
          read};
}

}  // namespace hindsight::layouts
