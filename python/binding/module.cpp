#include <algorithm>
#include <filesystem>

#include <c10/util/Exception.h>

#include <hindsight/core/error.h>
#include <hindsight/core/plain_text.h>
#include <hindsight/io/input_file.h>
#include <hindsight/io/text/node_names.h>
#include <hindsight/python/binding/jobs.h>
#include <hindsight/python/binding/process_group.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight::python {
namespace {

void translate_error(std::exception_ptr thrown) {
  const auto raise = [](const char* type, std::string_view message) {
    py::set_error(py::module_::import("hindsight._errors").attr(type), to_text(message));
  };
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const InputError& error) {
    raise("InputError", error.what());
  } catch (const Error& error) {
    raise("Error", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    raise("Error", error.what());
  } catch (const c10::Error& error) {
    raise("Error", error.what_without_backtrace());
  }
}

void define_ranks(py::module_& module) {
  py::class_<Ranks>(module, "Ranks")
      .def(py::init())
      .def(py::init([](const std::string& group, const std::string& device) {
        const py::gil_scoped_release others_may_run;
        return Ranks(process_group(group, device));
      }))
      .def_property_readonly("first", &Ranks::first)
      .def_property_readonly("several", &Ranks::several)
      .def("broadcast", [](const Ranks& ranks, const std::string& sent) {
        std::vector bytes(sent.begin(), sent.end());
        {
          const py::gil_scoped_release others_may_run;
          ranks.broadcast(bytes);
        }
        return py::bytes(bytes.data(), bytes.size());
      });
}

// Strings in Arrow's layout.
std::vector<std::string_view> strings_in(const Contiguous<int64_t>& offsets,
                                         const Contiguous<uint8_t>& bytes) {
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::span starts(offsets.data(), offsets.size());
  std::vector<std::string_view> strings;
  for (size_t i = 1; i < starts.size(); ++i)
    strings.push_back(all.substr(starts[i - 1], starts[i] - starts[i - 1]));
  return strings;
}

std::shared_ptr<NodeNames> sorted_names(const Contiguous<int64_t>& offsets,
                                        const Contiguous<uint8_t>& bytes) {
  std::vector<std::string_view> names = strings_in(offsets, bytes);
  const py::gil_scoped_release others_may_run;
  std::ranges::sort(names, NodeNames::before);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end())
    throw InputError("the id '{}' is in several rows", printable(*twice));
  std::string text;
  for (const std::string_view name : names) {
    if (name.empty() || name.find('\0') != std::string_view::npos)
      throw InputError("'{}' is empty or has a zero byte, so it cannot be a name", printable(name));
    text.append(name).push_back('\0');
  }
  return std::make_shared<NodeNames>(std::move(text));
}

void define_names(py::module_& module) {
  py::class_<NodeNames, std::shared_ptr<NodeNames>>(module, "Names")
      .def(py::init(&sorted_names))
      .def("find", [](const NodeNames& names, const Contiguous<int64_t>& offsets,
                      const Contiguous<uint8_t>& bytes) {
        std::vector<NodeId> places;
        for (const std::string_view name : strings_in(offsets, bytes))
          places.push_back(names.find(name).value_or(-1));
        return to_numpy(std::move(places));
      });
}

}  // namespace
}  // namespace hindsight::python

PYBIND11_MODULE(_core, module) {
  module.attr("version") = HINDSIGHT_VERSION;
  module.def("plain_text",
             [](const std::string& text) { return hindsight::plain_text(text, "\n"); });
  pybind11::register_local_exception_translator(hindsight::python::translate_error);
  hindsight::python::define_ranks(module);
  hindsight::python::define_names(module);
  hindsight::python::define_jobs(module);
}
