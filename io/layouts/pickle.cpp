#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/layouts/pickle.h>

namespace hindsight {
namespace {

/// The opcodes that are read, named as in Python's pickletools.
enum class PickleOpcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kShortBinUnicode = 0x8c,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

// The name of an opcode that is not read, or its number if Python knows none such.
std::string refused_opcode_name(PickleOpcode opcode) {
  const std::map<int, std::string> names = {
      {'0', "POP"},          {'1', "POP_MARK"},   {'2', "DUP"},          {'F', "FLOAT"},
      {'G', "BINFLOAT"},     {'I', "INT"},        {'L', "LONG"},         {'P', "PERSID"},
      {'S', "STRING"},       {'V', "UNICODE"},    {'d', "DICT"},         {'g', "GET"},
      {'i', "INST"},         {'l', "LIST"},       {'o', "OBJ"},          {'p', "PUT"},
      {0x82, "EXT1"},        {0x83, "EXT2"},      {0x84, "EXT4"},        {0x8b, "LONG4"},
      {0x8d, "BINUNICODE8"}, {0x8e, "BINBYTES8"}, {0x8f, "EMPTY_SET"},   {0x90, "ADDITEMS"},
      {0x91, "FROZENSET"},   {0x92, "NEWOBJ_EX"}, {0x97, "NEXT_BUFFER"}, {0x98, "READONLY_BUFFER"}};
  const auto found = names.find(static_cast<int>(opcode));
  return found != names.end() ? found->second : fmt::format("{:#04x}", static_cast<int>(opcode));
}

// The dtype, such as `f4`, of one of PyTorch's storage classes; empty for any other name.
std::string_view storage_dtype(std::string_view full_name) {
  const std::map<std::string_view, std::string_view> dtypes = {
      {"torch.BoolStorage", "b1"},  {"torch.ByteStorage", "u1"},  {"torch.CharStorage", "i1"},
      {"torch.ShortStorage", "i2"}, {"torch.IntStorage", "i4"},   {"torch.LongStorage", "i8"},
      {"torch.HalfStorage", "f2"},  {"torch.FloatStorage", "f4"}, {"torch.DoubleStorage", "f8"}};
  const auto found = dtypes.find(full_name);
  return found != dtypes.end() ? found->second : "";
}

// Looks `module.name` up among the allowed classes, under the names of old and new versions.
std::optional<PickleClass> find_pickle_class(std::string_view full_name) {
  using enum PickleClass;
  if (!storage_dtype(full_name).empty()) return kStorage;
  const std::map<std::string_view, PickleClass> classes = {
      {"numpy.ndarray", kArray},
      {"numpy.core.multiarray._reconstruct", kArrayMaker},
      {"numpy._core.multiarray._reconstruct", kArrayMaker},
      {"numpy.core.numeric._frombuffer", kArrayFromBuffer},
      {"numpy._core.numeric._frombuffer", kArrayFromBuffer},
      {"numpy.dtype", kDtype},
      {"scipy.sparse.csr.csr_matrix", kCsrMatrix},
      {"scipy.sparse._csr.csr_matrix", kCsrMatrix},
      {"scipy.sparse._csr.csr_array", kCsrMatrix},
      {"collections.defaultdict", kDict},
      {"collections.OrderedDict", kDict},
      {"torch._utils._rebuild_tensor_v2", kTensorMaker},
      {"__builtin__.list", kList},
      {"builtins.list", kList},
      {"_codecs.encode", kEncode}};
  const auto found = classes.find(full_name);
  return found != classes.end() ? std::optional(found->second) : std::nullopt;
}

// Pickle's stack machine, with calls recorded instead of made. It never recurses, and an opcode
// adds at most one value, so no input can exhaust the call stack or multiply itself.
class PickleParser {
 public:
  PickleParser(std::string_view name, std::string_view bytes, std::deque<PickleValue>& values)
      : name_(name), bytes_(bytes), values_(values) {}

  const PickleValue& parse() {
    if (!bytes_.starts_with(static_cast<char>(PickleOpcode::kProto))) {
      throw InputError("{} is not a pickle of protocol 2 or later: it starts with '{}'", name_,
                       printable(bytes_.substr(0, 20)));
    }
    while (true) {
      const auto opcode = static_cast<PickleOpcode>(take_number(1));
      if (opcode == PickleOpcode::kStop) return pop();
      step(opcode);
    }
  }

 private:
  using Kind = PickleValue::Kind;

  void step(PickleOpcode opcode) {
    using enum PickleOpcode;
    // clang-format off
    switch (opcode) {
      case kProto:           take(1); break;
      case kFrame:           take(8); break;
      case kMark:            marks_.push_back(stack_.size()); break;
      case kNone:            push({}); break;
      case kNewFalse:        push_integer(0); break;
      case kNewTrue:         push_integer(1); break;
      case kBinInt1:         push_integer(static_cast<uint8_t>(take_number(1))); break;
      case kBinInt2:         push_integer(static_cast<uint16_t>(take_number(2))); break;
      case kBinInt:          push_integer(static_cast<int32_t>(take_number(4))); break;
      case kLong1:           push_long(take_number(1)); break;
      case kShortBinString:
      case kShortBinBytes:
      case kShortBinUnicode: push_text(1); break;
      case kBinString:
      case kBinBytes:
      case kBinUnicode:      push_text(4); break;
      case kByteArray8:      push_text(8); break;
      case kEmptyTuple:      push_tuple(0); break;
      case kTuple1:          push_tuple(1); break;
      case kTuple2:          push_tuple(2); break;
      case kTuple3:          push_tuple(3); break;
      case kTuple:           push_tuple(count_since_mark()); break;
      case kEmptyList:       push({.kind = Kind::kList}); break;
      case kAppend:          extend(Kind::kList, 1); break;
      case kAppends:         extend(Kind::kList, count_since_mark()); break;
      case kEmptyDict:       push({.kind = Kind::kDict}); break;
      case kSetItem:         extend(Kind::kDict, 2); break;
      case kSetItems:        extend(Kind::kDict, count_since_mark()); break;
      case kBinPut:          remember(take_number(1)); break;
      case kLongBinPut:      remember(take_number(4)); break;
      case kMemoize:         remember(memo_.size()); break;
      case kBinGet:          recall(take_number(1)); break;
      case kLongBinGet:      recall(take_number(4)); break;
      case kGlobal:          push_class_from_lines(); break;
      case kStackGlobal:     push_class_from_stack(); break;
      case kReduce:
      case kNewObj:          record_call(); break;
      case kBuild:           record_state(); break;
      case kBinPersId:       push({.kind = Kind::kPersistentId, .items = pop_many(1)}); break;
      default:               refuse("opcode", refused_opcode_name(opcode));
    }
    // clang-format on
  }

  [[noreturn]] void refuse(std::string_view what, std::string_view which) const {
    throw InputError(
        "{} uses the pickle {} {} (before byte {}); only NumPy arrays, SciPy CSR matrices, "
        "PyTorch tensors, and dicts and lists of those or of integers are read",
        name_, what, printable(which), position_);
  }

  void require(bool holds, std::string_view otherwise) const {
    if (holds) return;
    throw InputError("{} is damaged at byte {}: {}; copy it again", name_, position_, otherwise);
  }

  std::string_view take(uint64_t count) {
    require(count <= bytes_.size() - position_, "it is cut short");
    return bytes_.substr(std::exchange(position_, position_ + count), count);
  }

  uint64_t take_number(size_t width) {
    const std::string_view bytes = take(width);
    uint64_t number = 0;
    for (size_t i = 0; i < width; ++i)
      number |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return number;
  }

  std::string_view take_line() {
    const std::string_view line = take(bytes_.substr(position_).find('\n'));
    take(1);
    return line;
  }

  void push(PickleValue value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_integer(int64_t integer) { push({.kind = Kind::kInteger, .integer = integer}); }
  void push_long(size_t width) {
    require(width <= 8, "an integer has over 64 bits");
    const size_t spare = width == 0 ? 0 : 64 - (8 * width);
    push_integer(static_cast<int64_t>(take_number(width) << spare) >> spare);
  }
  void push_text(size_t length_width) {
    push({.kind = Kind::kText, .text = take(take_number(length_width))});
  }
  void push_tuple(size_t count) { push({.kind = Kind::kTuple, .items = pop_many(count)}); }

  PickleValue& top() {
    require(!stack_.empty(), "a value is missing");
    return *stack_.back();
  }

  const PickleValue& pop() { return *pop_many(1).front(); }

  std::vector<const PickleValue*> pop_many(size_t count) {
    require(count <= stack_.size(), "a value is missing");
    std::vector<const PickleValue*> items(stack_.end() - static_cast<int64_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  size_t count_since_mark() {
    require(!marks_.empty() && marks_.back() <= stack_.size(), "a mark is missing");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void extend(Kind kind, size_t count) {
    const std::vector<const PickleValue*> items = pop_many(count);
    require(top().kind == kind && (kind == Kind::kList || count % 2 == 0), "items have no place");
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void remember(uint64_t key) { memo_[key] = &top(); }
  void recall(uint64_t key) {
    require(memo_.contains(key), "it refers to a value that it never stored");
    stack_.push_back(memo_[key]);
  }

  void push_class(std::string_view module, std::string_view name) {
    const std::string full_name = fmt::format("{}.{}", module, name);
    const std::optional<PickleClass> known = find_pickle_class(full_name);
    if (!known) refuse("class", full_name);
    push({.kind = Kind::kClass, .callee = *known, .text = storage_dtype(full_name)});
  }
  void push_class_from_lines() {
    const std::string_view module = take_line();
    push_class(module, take_line());
  }
  void push_class_from_stack() {
    const std::string_view name = pop().text;
    push_class(pop().text, name);
  }

  void record_call() {
    constexpr size_t kMostArguments = 8;
    const PickleValue& arguments = pop();
    const PickleValue& function = pop();
    require(function.kind == Kind::kClass && arguments.kind == Kind::kTuple &&
                arguments.items.size() <= kMostArguments,
            "a call is malformed");
    if (function.callee == PickleClass::kDict) {
      push({.kind = Kind::kDict});
    } else {
      push({.kind = Kind::kCall, .callee = function.callee, .items = arguments.items});
    }
  }

  void record_state() {
    const PickleValue& state = pop();
    require(top().kind == Kind::kCall, "a state belongs to no object");
    top().state = &state;
  }

  std::string_view name_;
  std::string_view bytes_;
  size_t position_ = 0;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleValue*> memo_;
};

}  // namespace

Pickle::Pickle(std::string name, std::string bytes)
    : name_(std::move(name)),
      bytes_(std::move(bytes)),
      root_(&PickleParser(name_, bytes_, values_).parse()) {}

}  // namespace hindsight
