#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace hindsight::python {

namespace py = pybind11;

/// An object that the engine may copy and drop without the GIL. Using it still needs that.
using Held = std::shared_ptr<const py::object>;

inline Held hold(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* held) {
            const py::gil_scoped_acquire gil;
            delete held;
          }};
}

/// Bytes that are not UTF-8, as in a file's name, are shown as escapes.
inline py::str to_text(std::string_view bytes) {
  return py::bytes(bytes).attr("decode")("utf-8", "backslashreplace");
}

template <typename T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// Takes the values over, without a copy.
template <typename T>
py::array_t<T> to_numpy(std::vector<T> values) {
  auto* const kept = new std::vector<T>(std::move(values));
  const py::capsule owner(kept, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return py::array_t<T>(std::ssize(*kept), kept->data(), owner);
}

}  // namespace hindsight::python
