// untwist as a C++ library. This is its only public header, and it needs only C++17's standard library.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#define UNTWIST_EXPORT __attribute__((visibility("default")))

namespace untwist {

namespace internal {
struct Model;
class Tensor;
struct TensorAccess;
}  // namespace internal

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

// The numbers are ONNX's, and any other of its types may be had by a cast.
enum class ElementType : int32_t {
  kUnknown = 0,  // Or the value is no tensor.
  kFloat32,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kFloat64,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBfloat16,
};

using Ints = std::vector<int64_t>;

// Unknown, fixed, or symbolic: "batch" in an input, and perhaps "2*batch+1" in what is inferred from it.
using Size = std::variant<std::monostate, int64_t, std::string>;
using Shape = std::vector<Size>;

struct Type {
  ElementType element = ElementType::kUnknown;
  std::optional<Shape> shape = std::nullopt;  // Absent if the rank is unknown.
};

// A constant. It never changes, and copies share its elements, which are in row-major order.
class UNTWIST_EXPORT Tensor {
 public:
  static Tensor FromFloats(Ints shape, std::vector<float> values);
  static Tensor FromInts(Ints shape, Ints values);
  static Tensor FromStrings(Ints shape, std::vector<std::string> values);

  // `bytes` are little-endian, as ONNX's raw_data. They are copied, unless `owner` keeps them alive and unchanged.
  static Tensor FromBytes(ElementType element, Ints shape, std::string_view bytes,
                          std::shared_ptr<const void> owner = nullptr);

  ElementType element() const;
  const Ints& shape() const;

  // Valid while this tensor or a copy lives. They may not be aligned. A tensor of strings has none.
  std::string_view bytes() const;

  // Each throws unless the elements are of its kind. Booleans count as integers.
  std::vector<double> ToFloats() const;
  Ints ToInts() const;
  std::vector<std::string> ToStrings() const;

 private:
  friend struct internal::TensorAccess;
  explicit Tensor(std::shared_ptr<const internal::Tensor> tensor) : tensor_(std::move(tensor)) {}

  std::shared_ptr<const internal::Tensor> tensor_;
};

struct Graph;

// ONNX rounds each double to a float.
using Attribute = std::variant<int64_t, double, std::string, Ints, std::vector<double>, std::vector<std::string>,
                               Tensor, std::shared_ptr<const Graph>>;

// A use of one of ONNX's operators, or of one in `domain`. The name "" is an input or output that is left out.
struct Node {
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes = {};
  std::string name = {};
  std::string domain = {};
};

// A model as plain data, in which values go by name. It means what a JSON graph does: see docs/json-format.md.
struct Graph {
  std::vector<std::pair<std::string, Type>> inputs;
  std::map<std::string, Tensor> constants;  // One that is also an input is that input's default.
  std::vector<Node> nodes;
  std::vector<std::string> outputs;

  // `ToGraph` gives the type of every value. `FromGraph` reads those of nodes' results, which it needs only where the
  // operator is not one that it knows.
  std::map<std::string, Type> types;

  // The versions of ONNX's operators and of each other domain, 1 by default. A subgraph has those of the graph.
  int64_t opset = 17;
  std::map<std::string, int64_t> domains;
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

  // Checks and completes `graph` as the JSON reader does, so nodes may come in any order. Constants are not copied.
  static Model FromGraph(const Graph& graph);

  // What looked like a mistake in the JSON or the Graph that this was made from, though it was accepted.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // The extension picks the format. A failure changes no file.
  void Write(const std::string& path) const;

  std::string ToOnnx() const;
  std::string ToJson() const;

  // The nodes come in an order in which they can run, with local functions inlined, and without doc strings, metadata
  // and annotations. Types are inferred; in a subgraph they are as declared. Constants are not copied.
  Graph ToGraph() const;

  // The cheapest equivalent graph that the rules reach, within the target's limits. If this one is
  // within them, that is never costlier.
  Result Optimize(const Options& options = {}) const;

  // For people: why each Transpose of that graph remains, and which rules took the others.
  std::string Explain(const Options& options = {}) const;

 private:
  explicit Model(internal::Model model, std::vector<std::string> warnings = {});

  std::shared_ptr<const internal::Model> model_;
  std::vector<std::string> warnings_;
};

struct Result {
  Model model;
  std::string report;  // JSON, as from --report.
};

}  // namespace untwist
