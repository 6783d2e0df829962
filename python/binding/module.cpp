// The module hindsight._core; hindsight/_core.pyi lists what it has.

#include <filesystem>
#include <map>
#include <optional>

#include <c10/core/InferenceMode.h>
#include <c10/util/Exception.h>

#include <hindsight/core/error.h>
#include <hindsight/core/plain_text.h>
#include <hindsight/engine/recipe/value_syntax.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/python/binding/given_data.h>
#include <hindsight/python/binding/process_group.h>
#include <hindsight/python/binding/python_console.h>
#include <hindsight/runtime/rank_group.h>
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
          ranks.together().broadcast(bytes);
        }
        return py::bytes(bytes.data(), bytes.size());
      });
}

// Recipe keys, with their values as a flag would have them.
using Keys = std::map<std::string, std::string>;

// Without a list of the `allowed` ones, any key may be given.
SetKeys setter_of(const Keys& given, const std::set<std::string>& allowed = {}) {
  std::vector<RecipeKey> known = recipe_keys(ready_models());
  for (const auto& [name, value] : given) {
    find_key(known, name);
    if (!allowed.empty() && !allowed.contains(name))
      throw InputError("{} can be given only for training", name);
  }
  return [given, known = std::move(known)](Recipe& recipe) {
    for (const RecipeKey& key : known) {
      if (given.contains(key.name)) key.set(recipe, given.at(key.name));
    }
  };
}

// Without the GIL, and with gradients whatever the caller has turned off.
template <typename Work>
auto in_engine(const py::object& listener, const Ranks& ranks, const Work& work) {
  PythonConsole console(listener, ranks);
  const py::gil_scoped_release others_may_run;
  const c10::InferenceMode with_gradients(false);
  return work(console);
}

NodeId node_named(const GraphSource& source, const std::string& id) {
  std::optional<NodeId> node;
  if (source.node_names) {
    node = source.node_names->find(id);
  } else if (NodeId number = 0; Syntax<NodeId>::parse(id, number)) {
    node = number;
  }
  if (!node) throw InputError("{} has no node '{}'", source.name, printable(id));
  return *node;
}

std::vector<float> all_rows(const PredictedRows& rows) {
  std::vector<float> values(rows.rows() * rows.width());
  rows.read([&](int64_t first_row, std::span<const float> some) {
    std::ranges::copy(some, values.begin() + (first_row * rows.width()));
  });
  return values;
}

py::object predict_rows(const std::string& run, const py::object& data, const Keys& keys,
                        const std::optional<std::vector<std::string>>& nodes, bool embeddings,
                        const py::object& listener, const Ranks& ranks) {
  const DataInput input = to_input(data);
  const SetKeys set_keys = setter_of(keys, prediction_keys());
  auto [values, width] = in_engine(listener, ranks, [&](Console& console) {
    PredictionInputs inputs = open_for_prediction(run, input, set_keys, ready_models(), console);
    PredictOptions options{.embeddings = embeddings};
    if (nodes) {
      options.nodes.emplace();
      for (const std::string& id : *nodes) options.nodes->push_back(node_named(inputs.source, id));
    }
    const Predictions found =
        predict(std::move(inputs.recipe), inputs.trained, std::move(inputs.source), options);
    const PredictedRows rows = found.embeddings.value_or(found.scores);
    return std::pair{all_rows(rows), rows.width()};
  });
  return to_numpy(std::move(values)).attr("reshape")(-1, width);
}

py::list node_ids(const std::string& run, const py::object& data, const Keys& keys,
                  const py::object& listener) {
  const DataInput input = to_input(data);
  const SetKeys set_keys = setter_of(keys, prediction_keys());
  const GraphSource source = in_engine(listener, {}, [&](Console& console) {
    return open_for_prediction(run, input, set_keys, ready_models(), console).source;
  });
  py::list ids;
  for (NodeId node = 0; node < source.num_nodes; ++node)
    ids.append(source.node_names ? to_text(source.node_names->name(node))
                                 : py::str(py::int_(node)));
  return ids;
}

void define_jobs(py::module_& module) {
  py::class_<TrainJob>(module, "TrainJob")
      .def(py::init([](const py::object& data, const std::string& recipe, const std::string& out,
                       bool resume, const Keys& keys) {
        return TrainJob{to_input(data), recipe, out, resume, false, setter_of(keys)};
      }))
      .def("train",
           [](const TrainJob& job, const py::object& listener, const Ranks& ranks) {
             in_engine(listener, ranks, [&](Console& console) { run_train(job, console); });
           })
      .def("plan",
           [](const TrainJob& job, bool estimate, const py::object& listener, const Ranks& ranks) {
             const Forecast kind = estimate ? Forecast::kEstimated : Forecast::kMeasured;
             in_engine(listener, ranks, [&](Console& console) { run_plan(job, kind, console); });
           });
  module.def("import_data", [](const py::object& data, const std::string& folder, const Keys& keys,
                               const py::object& listener) {
    const DataInput input = to_input(data);
    const SetKeys set_keys = setter_of(keys, import_keys());
    in_engine(listener, {},
              [&](Console& console) { run_import(input, folder, set_keys, console); });
  });
  module.def("predict", &predict_rows);
  module.def("node_ids", &node_ids);
  module.def("class_names", [](const std::string& checkpoint) {
    py::list names;
    for (const std::string& name : read_trained_graph(checkpoint).schema.labels.names)
      names.append(to_text(name));
    return names;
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
