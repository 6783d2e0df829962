#include <filesystem>

#include <c10/util/Exception.h>

#include <hindsight/core/error.h>
#include <hindsight/core/plain_text.h>
#include <hindsight/python/binding/given_table.h>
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

}  // namespace
}  // namespace hindsight::python

PYBIND11_MODULE(_core, module) {
  module.attr("version") = HINDSIGHT_VERSION;
  module.def("plain_text",
             [](const std::string& text) { return hindsight::plain_text(text, "\n"); });
  pybind11::register_local_exception_translator(hindsight::python::translate_error);
  hindsight::python::define_ranks(module);
  hindsight::python::read_parquet_through_pyarrow();
  hindsight::python::define_jobs(module);
}
