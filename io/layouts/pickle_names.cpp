#include <map>

#include <fmt/format.h>

#include <hindsight/io/layouts/pickle_names.h>

namespace hindsight {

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

std::string_view storage_dtype(std::string_view full_name) {
  const std::map<std::string_view, std::string_view> dtypes = {
      {"torch.BoolStorage", "b1"},  {"torch.ByteStorage", "u1"},  {"torch.CharStorage", "i1"},
      {"torch.ShortStorage", "i2"}, {"torch.IntStorage", "i4"},   {"torch.LongStorage", "i8"},
      {"torch.HalfStorage", "f2"},  {"torch.FloatStorage", "f4"}, {"torch.DoubleStorage", "f8"}};
  const auto found = dtypes.find(full_name);
  return found != dtypes.end() ? found->second : "";
}

}  // namespace hindsight
