#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

namespace hindsight {

template <typename T, typename = void>
struct ExactIntegers : nlohmann::adl_serializer<T> {};

// The library would cast any number, which wraps a large one and is undefined for a huge float.
template <std::integral T>
  requires(!std::same_as<T, bool>)
struct ExactIntegers<T> {
  template <typename Json>
  static void to_json(Json& json, T value) {
    nlohmann::to_json(json, value);
  }

  template <typename Json>
  static void from_json(const Json& json, T& value) {
    const auto take = [&](const auto* number) {
      if (number == nullptr || !std::in_range<T>(*number)) {
        throw Json::type_error::create(302, "a number is not whole, or is out of range", &json);
      }
      value = static_cast<T>(*number);
    };
    if (json.is_number_unsigned()) {
      take(json.template get_ptr<const uint64_t*>());
    } else {
      take(json.template get_ptr<const int64_t*>());
    }
  }
};

/// The JSON of our own files. Keys keep their order, and an integer is read exactly or not at all.
using RecordJson = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                        int64_t, uint64_t, double, std::allocator, ExactIntegers>;

}  // namespace hindsight
