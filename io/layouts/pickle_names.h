#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <hindsight/io/layouts/pickle.h>

namespace hindsight {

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

/// The name of an opcode that is not read, or its number if Python knows none such.
std::string refused_opcode_name(PickleOpcode opcode);

/// Looks `module.name` up among the allowed classes, under the names of old and new versions.
std::optional<PickleClass> find_pickle_class(std::string_view full_name);

/// The dtype, such as `f4`, of one of PyTorch's storage classes; empty for any other name.
std::string_view storage_dtype(std::string_view full_name);

}  // namespace hindsight
