// untwist._core, on which the Python package is built. None of it is public.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "frontend/api/inspect.h"
#include "frontend/api/report.h"
#include "frontend/api/request.h"
#include "frontend/cli/commands.h"
#include "frontend/formats/files.h"
#include "frontend/formats/storage/npy.h"
#include "ir/ops/op.h"

namespace untwist::internal {
namespace {

namespace nb = nanobind;

std::string StringOf(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Names in a model need not be UTF-8.
nb::str TextOf(absl::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

// Runs `work` while other Python threads run too.
template <typename Work>
auto Unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return OrThrow(work());
}

Model FromOnnx(const nb::bytes& message) {
  std::string bytes = StringOf(message);
  return Unlocked([&] { return ModelFromOnnx(std::move(bytes)); });
}

template <auto read>
nb::tuple WithWarnings(const nb::bytes& source) {
  std::vector<std::string> warnings;
  Model model = Unlocked([&, text = StringOf(source)] { return read(text, &warnings); });
  nb::list texts;
  for (const std::string& warning : warnings) texts.append(TextOf(warning));
  return nb::make_tuple(std::move(model), texts);
}

void BindModel(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("read", WithWarnings<ReadModel>)
      .def_static("from_onnx", FromOnnx)
      .def_static("from_json", WithWarnings<ModelFromJson>)
      .def("write",
           [](Model model, const nb::bytes& path, bool with_data_file) {
             model.has_external_data |= with_data_file;
             Unlocked([&, name = StringOf(path)] { return WriteModel(model, name); });
           })
      .def("to_onnx",
           [](const Model& model) {
             const std::string bytes = Unlocked([&] { return ModelToOnnx(model); });
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("inspect", [](const Model& model) { return TextOf(Unlocked([&] { return Inspect(model); })); })
      .def("to_json", ModelToJson, nb::call_guard<nb::gil_scoped_release>());
}

void BindRequest(nb::module_& module) {
  nb::class_<Request>(module, "Request")
      .def(nb::init<>())
      .def_rw("cost", &Request::cost)
      .def_rw("target", &Request::target)
      .def_rw("opset", &Request::opset)
      .def_rw("typical", &Request::typical)
      .def_rw("exact", &Request::exact)
      .def_rw("verify", &Request::verify)
      .def_rw("input_shapes", &Request::input_shapes)
      .def_rw("dims", &Request::dims)
      .def_rw("input_layouts", &Request::input_layouts)
      .def_rw("output_layouts", &Request::output_layouts)
      .def_rw("freeze_initializers", &Request::freeze_initializers)
      .def_rw("rules", &Request::rules)
      .def_rw("skip", &Request::skip)
      .def_rw("max_fold_bytes", &Request::max_fold_bytes)
      .def_rw("max_rank", &Request::max_rank)
      .def_rw("max_layouts", &Request::max_layouts)
      .def_rw("max_enodes", &Request::max_enodes)
      .def_rw("max_iterations", &Request::max_iterations)
      .def_rw("time_limit", &Request::time_limit)
      .def_rw("overwrites_shapes", &Request::overwrites_shapes)
      .def_rw("inputs", &Request::inputs)
      .def_rw("outputs", &Request::outputs)
      .def_rw("unused_outputs", &Request::unused_outputs)
      .def_rw("inlines_functions", &Request::inlines_functions)
      .def_rw("declares_outputs", &Request::declares_outputs)
      .def_rw("dtype", &Request::dtype)
      .def("check_within", [](Request& request, double tolerance) { request.check.tolerance = tolerance; })
      .def("check_within_absolute",
           [](Request& request, double tolerance) { request.check.absolute_tolerance = tolerance; })
      .def("check_at_shape", [](Request& request, const std::string& name,
                                const Ints& shape) { request.check.sizes.shapes.emplace_back(name, shape); })
      .def("check_at_array", [](Request& request, const std::string& name, const nb::bytes& npy) {
        const auto owner = std::make_shared<const std::string>(StringOf(npy));
        request.check.inputs.emplace_back(name, OrThrow(ReadNpy({"", *owner, owner})));
      });
}

void BindJob(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def(nb::new_([](const Model& model, const Request& request) {
        return Unlocked([&] { return Job::For(model, request); });
      }))
      .def("optimize",
           [](const Job& job) {
             Optimized optimized = Unlocked([&] { return job.Optimize(); });
             return std::pair(std::move(optimized.model), ReportAsJson(optimized.report));
           })
      .def("explain",
           [](const Job& job) { return TextOf(internal::TextOf(Unlocked([&] { return job.Explain(); }).explanation)); })
      .def("difference",
           [](const Job& job, const Model& result) {
             const Verification verification = Unlocked([&] { return Verify(job.input, result, job.check); });
             return TextOf(verification.difference ? Summarize(verification) : "");
           })
      .def("convert", [](const Job& job, const Model& result) { return Unlocked([&] { return job.Convert(result); }); })
      .def_ro("input", &Job::input)
      .def_prop_ro("tolerance", [](const Job& job) { return job.check.tolerance; })
      .def_prop_ro("warnings", [](const Job& job) { return job.skipping.warnings; });
}

int RunCommand(const std::vector<nb::bytes>& arguments) {
  std::vector<std::string> words;
  std::ranges::transform(arguments, std::back_inserter(words), StringOf);
  return RunCommandLine(words);
}

void TranslateError(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(type), TextOf(error.what()).ptr());
  }
}

}  // namespace
}  // namespace untwist::internal

NB_MODULE(_core, module) {
  using namespace untwist::internal;
  PyObject* error = PyErr_NewExceptionWithDoc(
      "untwist.Error", "Bad input. The message names the file, the place and the cause.", PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(TranslateError, error);
  module.attr("VERSION") = UNTWIST_VERSION;
  module.attr("NEWEST_OPSET") = kNewestOpset;
  module.def("run_command", RunCommand);
  BindModel(module);
  BindRequest(module);
  BindJob(module);
}
