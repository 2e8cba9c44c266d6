// untwist as a C++ library. This is its only public header, and it needs only C++17's standard library.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#define UNTWIST_EXPORT __attribute__((visibility("default")))

namespace untwist {

namespace internal {
struct Model;
}

// What every function throws on bad input. The message names the file, the place and the cause.
class UNTWIST_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Each is the option of `untwist optimize` that has the like name: see docs/command-line.md.
struct Options {
  std::string cost = "cpu";  // "cpu", "bytes", or the path of a cost model.
  bool exact = false;
  bool verify = false;  // A result that differs, or cannot be compared, is then an Error.

  std::map<std::string, std::vector<int64_t>> input_shapes;  // By the name of an input; "" is the only one.
  std::map<std::string, int64_t> dims;
  std::map<std::string, std::string> input_layouts;  // As in {"x", "NCHW:NHWC"}.
  std::map<std::string, std::string> output_layouts;
  bool freeze_initializers = false;

  std::vector<std::string> skip;  // Names of rules.
  std::optional<int64_t> max_fold_bytes;
  std::optional<int64_t> max_rank;
  std::optional<int64_t> max_layouts;
  std::optional<int64_t> max_enodes;
  std::optional<int64_t> max_iterations;
  std::optional<double> time_limit;  // In seconds.

  std::string rules;  // The path of a file of rules, if any.

  std::string target = "onnx";  // "onnx", "portable", "fused", "onnxruntime", or the path of a target file.
  std::optional<int64_t> opset;
  std::map<std::string, int64_t> typical;

  // Names of values at which to cut the graph, and of outputs to drop.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> unused_outputs;
};

struct Result;

// A graph with its weights. It never changes, so copies are cheap and threads may share it.
class UNTWIST_EXPORT Model {
 public:
  // A .onnx or .json file. Its weights are mapped, so while they are in use it may be replaced but not changed.
  static Model Read(const std::string& path);

  // A serialized ModelProto, or the JSON format. The weights must be inside.
  static Model FromOnnx(std::string bytes);
  static Model FromJson(std::string_view text);

  // The extension picks the format. A failure changes no file.
  void Write(const std::string& path) const;

  std::string ToOnnx() const;
  std::string ToJson() const;

  // The cheapest equivalent graph that the rules reach, within the target's limits. If this one is
  // within them, that is never costlier.
  Result Optimize(const Options& options = {}) const;

  // For people: why each Transpose of that graph remains, and which rules took the others.
  std::string Explain(const Options& options = {}) const;

 private:
  explicit Model(internal::Model model);

  std::shared_ptr<const internal::Model> model_;
};

struct Result {
  Model model;
  std::string report;  // JSON, as from --report.
};

}  // namespace untwist
