// What each operator takes and gives in each opset. All facts on versions that are not a matter of meaning are here.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "ir/graph.h"

namespace untwist::internal {

// The numbers are ONNX's.
enum class AttributeKind {
  kUndefined,
  kFloat,
  kInt,
  kString,
  kTensor,
  kGraph,
  kFloats,
  kInts,
  kStrings,
  kTensors,
  kGraphs,
  kSparseTensor,
  kSparseTensors,
  kType,
  kTypes,
};

// "float", "ints", "sparse_tensor", ...
absl::string_view NameOf(AttributeKind kind);
std::optional<AttributeKind> AttributeKindNamed(absl::string_view name);
AttributeKind KindOf(const Attribute::Value& value);

struct AttributeSchema {
  absl::string_view name;
  AttributeKind kind;
  int64_t first = 0;  // The opsets that have it.
  int64_t last = std::numeric_limits<int64_t>::max();
  Attribute::Value fallback;        // The default; monostate if there is no fixed one.
  std::optional<int64_t> per_axis;  // The default of each element, if the length depends on the operands.
};

// An input that is usually a constant. Where older opsets have an attribute of its name, it took that one's place.
struct OperandSchema {
  enum class Form {
    kInts,
    kFloats,
    kScalar,     // An integer, of rank 0.
    kSingleton,  // An integer, of rank 1.
    kFloat,      // A float32, of rank 0.
    kElement,    // A scalar of the type of input 0.
  };

  absl::string_view name;
  Form form;
  int position;
  int64_t first;  // The first opset in which it is an input.

  // The input for an attribute of `value`. Nothing if that is of another kind. A float for kElement is converted to
  // `type`, if that is a type of numbers.
  std::optional<Tensor> TensorOf(const Attribute::Value& value, DataType type) const;
};

// A character for each input and output: "x" is required, "?" is optional, and "*" is any number more.
struct Arity {
  int64_t first;  // It holds from this opset to the next arity's.
  absl::string_view inputs;
  absl::string_view outputs;  // Empty if the operator is gone.
};

struct Schema {
  std::vector<Arity> arities;
  std::vector<AttributeSchema> attributes;
  std::vector<OperandSchema> operands;

  // These are null if `opset` has no such thing.
  const Arity* ArityIn(int64_t opset) const;
  const AttributeSchema* FindAttribute(absl::string_view name, int64_t opset) const;

  // Null if no opset has it.
  const OperandSchema* FindOperand(absl::string_view name) const;
};

// The schema of the operator that `node` calls, or null.
const Schema* SchemaOf(const Node& node);

// The schema of the operator that ONNX calls `op`, or null.
const Schema* StandardSchema(absl::string_view op);

// The standard operator from which `op` differs only in case, spaces or punctuation, if there is one.
std::optional<absl::string_view> OperatorMisspeltAs(absl::string_view op);

// The value that the attribute has if `node` leaves it out. Null if there is no fixed one.
const Attribute::Value* DefaultOf(const Node& node, absl::string_view attribute, int64_t opset);

// Whether `node` means the same without `attribute`. Also true of strides that are all 1, and the like.
bool IsDefault(const Node& node, const Attribute& attribute, int64_t opset);

// Takes from `node` the attributes that are inputs in the newest opset, and returns them by input position. `type` is
// that of input 0.
std::vector<std::pair<int, Tensor>> RaiseAttributes(Node& node, DataType type, int64_t opset);

// The reverse: turns the inputs that `opset` wants as attributes into those, and drops them from node.inputs.
// `constant(i)` is the value of input i if it has one. False, with `node` unchanged, if the opset cannot say the same:
// an input is no constant, the attribute's type cannot hold it, a step is not 1 before Slice had steps, and so on. A
// node already in the old form is left alone.
bool LowerInputs(Node& node, int64_t opset, absl::FunctionRef<std::optional<Tensor>(int input)> constant);

}  // namespace untwist::internal
