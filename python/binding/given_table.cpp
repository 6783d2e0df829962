#include <utility>

#include <hindsight/io/arrow/parquet.h>
#include <hindsight/python/binding/given_data.h>

namespace hindsight::python {
namespace {

// The stream moves out of its capsule, which then has nothing to release.
void take_stream(const py::handle& frame, ArrowArrayStream* out) {
  const py::object capsule = frame.attr("__arrow_c_stream__")();
  auto* const stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw py::error_already_set();
  *out = *stream;
  stream->release = nullptr;
}

// The GIL is held while each chunk is made, but not while it is read. What Python raises meanwhile
// keeps its type, as it would not inside one long stream.
columnar::NextStream streams_of(const py::object& chunks) {
  return [held = hold(py::iter(chunks))](ArrowArrayStream* out) {
    const py::gil_scoped_acquire gil;
    const auto chunk = py::reinterpret_steal<py::object>(PyIter_Next(held->ptr()));
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    if (chunk) take_stream(chunk, out);
    return static_cast<bool>(chunk);
  };
}

columnar::ArrowSource source_of(const py::object& table) {
  return {.name = table.attr("name").cast<std::string>(),
          .rows = table.attr("rows").cast<std::optional<int64_t>>(),
          .open = [held = hold(table)](std::span<const size_t> columns) {
            const py::gil_scoped_acquire gil;
            return streams_of(held->attr("read")(std::vector(columns.begin(), columns.end())));
          }};
}

std::optional<columnar::ArrowSource> parquet_in_pyarrow(const std::filesystem::path& file) {
  const py::gil_scoped_acquire gil;
  if (py::module_::import("importlib.util").attr("find_spec")("pyarrow").is_none())
    return std::nullopt;
  const py::object open = py::module_::import("hindsight._parquet").attr("ParquetFile");
  return source_of(open(py::bytes(file.string())));
}

}  // namespace

table::Table to_table(const py::object& given, const std::filesystem::path& scratch) {
  given.attr("prepare")(py::bytes(scratch.string()));
  columnar::ArrowSource source = source_of(given);
  if (given.attr("fetched").cast<bool>()) {
    source.look_up = [held = hold(given)](std::span<const int64_t> rows,
                                          std::span<const size_t> columns) {
      const py::gil_scoped_acquire gil;
      return streams_of(
          py::make_tuple(held->attr("look_up")(to_numpy(std::vector(rows.begin(), rows.end())),
                                               std::vector(columns.begin(), columns.end()))));
    };
  }
  const py::gil_scoped_release others_may_run;
  return columnar::arrow_table(std::move(source));
}

void read_parquet_through_pyarrow() { columnar::prefer_parquet_reader(parquet_in_pyarrow); }

}  // namespace hindsight::python
