#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight {

/// The Python classes and functions that a data file may name. None is ever called.
enum class PickleClass : uint8_t {
  kArray,            ///< numpy.ndarray
  kArrayMaker,       ///< NumPy's _reconstruct
  kArrayFromBuffer,  ///< NumPy's _frombuffer, in protocol 5
  kDtype,
  kCsrMatrix,
  kDict,  ///< defaultdict or OrderedDict
  kList,
  kEncode,       ///< _codecs.encode, by which Python 3 spells bytes in protocol 2
  kTensorMaker,  ///< PyTorch's _rebuild_tensor_v2
  kStorage,      ///< Such as torch.FloatStorage
};

/// One value in a pickle. Values may be shared and may form cycles.
struct PickleValue {
  enum class Kind : uint8_t {
    kNone,
    kInteger,
    kText,
    kTuple,
    kList,
    kDict,
    kClass,
    kCall,
    kPersistentId
  };

  Kind kind = Kind::kNone;
  PickleClass callee{};   ///< Of a class or a call.
  int64_t integer = 0;    ///< Booleans too.
  std::string_view text;  ///< Bytes too. Of a storage's class, its dtype as NumPy names it.
  /// Elements; a dict's keys and values in turn; a call's arguments; a persistent id.
  std::vector<const PickleValue*> items;
  const PickleValue* state = nullptr;  ///< What a call's result is to be filled with.

  bool is_call(PickleClass of) const { return kind == Kind::kCall && callee == of; }
};

/// A pickle of protocol 2 to 5, parsed into an inert description of what Python would build.
class Pickle {
 public:
  /// The most RAM that a byte of lists, dicts and calls takes while it is parsed and read.
  static constexpr int64_t kBytesPerByte = 48;

  /// Throws InputError for damage, and by name for any opcode or class that data files do not need.
  Pickle(std::string name, std::string bytes);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const std::string& name() const { return name_; }
  int64_t size() const { return std::ssize(bytes_); }
  const PickleValue& root() const { return *root_; }

 private:
  std::string name_;
  std::string bytes_;
  std::deque<PickleValue> values_;
  const PickleValue* root_ = nullptr;
};

}  // namespace hindsight
