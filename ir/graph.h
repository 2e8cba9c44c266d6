// A tensor graph with ONNX's operators. It holds all that a file says, so that reading and writing lose nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "ir/data_type.h"
#include "ir/tensor.h"

namespace untwist::internal {

// What a file says of an entity that has no bearing on the values computed. The optimizer only copies it.
struct Extras {
  std::optional<std::string> doc;
  std::vector<std::pair<std::string, std::string>> metadata;

  // Fields that we do not model, in the file's own encoding. They may mean anything, so a node that has some is an
  // unknown operator.
  std::string unknown;

  // ONNX tells an empty field from a missing one. These bits mark where a file did the unusual: it has an empty name,
  // domain or overload, or lacks the value of an attribute that is 0 or "".
  enum Quirk : uint8_t { kEmptyName = 1, kEmptyDomain = 2, kEmptyOverload = 4, kImpliedValue = 8 };
  uint8_t quirks = 0;

  // Whether a file should have the field that holds `text` and is marked by `empty`.
  bool HasField(absl::string_view text, Quirk empty) const { return !text.empty() || (quirks & empty) != 0; }

  // The text of a field that a file may lack. Marks `empty` if the field is there and empty.
  std::string Note(std::optional<std::string> field, Quirk empty) {
    if (field.has_value() && field->empty()) quirks |= empty;
    return std::move(field).value_or("");
  }
};

struct Constant {
  std::string name;
  Tensor tensor;
  Extras extras;
};

struct Graph;
using GraphPtr = std::shared_ptr<const Graph>;

// Files with subgraphs nested deeper than this are refused, so code may recurse into subgraphs.
inline constexpr int kDeepestSubgraph = 64;

// An attribute of the enclosing function, named in place of a value.
struct Reference {
  std::string name;
  int kind = 0;  // ONNX's AttributeType.
};

struct Attribute {
  // monostate is a kind of value that we do not read, or a reference to an attribute of the enclosing function.
  using Value = std::variant<std::monostate, int64_t, float, std::string, Constant, GraphPtr, Ints, std::vector<float>,
                             std::vector<std::string>, std::vector<GraphPtr>>;

  std::string name;
  Value value;
  Extras extras;
  std::optional<Reference> reference;
};

inline bool IsStandardDomain(absl::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

// What a user has declared of an operator that we do not know: it has one result, of its first operand's type, to which
// its operands broadcast, and it acts along these axes alone.
struct Conduct {
  Ints axes;
  std::vector<std::string> attributes;  // Each names an axis or several.
};

struct Node {
  std::string op;
  std::vector<std::string> inputs;   // An empty name is an optional input that is left out.
  std::vector<std::string> outputs;  // Likewise.
  std::vector<Attribute> attributes;
  std::string name;
  std::string domain;
  std::string overload;
  Extras extras;

  // What an operator that we do not know computes, where a user's rule has said so. It captures nothing, and no file
  // holds it.
  GraphPtr meaning;

  // Whether the model takes this vendor's operator from a local function, or from a version of its domain that we do
  // not know. It is then unknown, whatever its name.
  bool is_redefined = false;

  std::shared_ptr<const Conduct> conduct;  // No file holds it.

  bool IsStandard() const { return IsStandardDomain(domain); }
  bool Is(absl::string_view standard_op) const { return op == standard_op && IsStandard(); }

  const Attribute* Find(absl::string_view attribute) const;

  // The attribute's value, or null if there is none of type T.
  template <typename T>
  const T* Get(absl::string_view attribute) const {
    const Attribute* found = Find(attribute);
    return found != nullptr ? std::get_if<T>(&found->value) : nullptr;
  }

  template <typename T>
  T GetOr(absl::string_view attribute, T fallback) const {
    if (const T* value = Get<T>(attribute)) return *value;
    return fallback;
  }

  void Set(absl::string_view attribute, Attribute::Value value);
  void Erase(absl::string_view attribute);
};

struct DeclaredDim {
  std::variant<std::monostate, int64_t, std::string> size;  // Unnamed, fixed or named.
  Extras extras;
  std::optional<std::string> denotation;

  // Open sizes of inputs that share one other than 0 are proved equal, which a name never shows. No file holds it.
  int identity = 0;
};

// A type built around a tensor, such as a sequence of maps from int64 to float32 tensors.
struct ComposedType {
  struct Container {
    enum class Kind { kSequence, kOptional, kMap, kSparse };  // kSparse is only ever the innermost.
    Kind kind;
    DataType key = DataType::kUndefined;  // Of a map.
  };

  std::vector<Container> containers;     // Outermost first.
  DataType type = DataType::kUndefined;  // This and the shape are the tensor's.
  std::optional<std::vector<DeclaredDim>> shape;
};

// The type that a file declares for a value.
struct Declaration {
  std::string name;
  DataType type = DataType::kUndefined;  // Undefined, too, if it is not a dense tensor.
  std::optional<std::vector<DeclaredDim>> shape;
  Extras extras;
  std::optional<std::string> denotation;
  std::optional<ComposedType> composed;  // The type, if it is not a dense tensor.

  // The type and shape in one form, in which a dense tensor has no containers.
  ComposedType WholeType() const { return composed.value_or(ComposedType{{}, type, shape}); }
  void SetType(ComposedType whole) {
    const bool dense = whole.containers.empty();
    type = dense ? whole.type : DataType::kUndefined;
    shape = dense ? whole.shape : std::nullopt;
    composed = dense ? std::nullopt : std::optional(std::move(whole));
  }
};

// A sparse initializer. We know its name, and pass the rest through.
struct SparseConstant {
  std::string name;
  std::string encoded;
};

// An entry of ONNX's quantization_annotation. The values that it names keep their names and layouts.
struct Annotation {
  std::string value;
  std::vector<std::pair<std::string, std::string>> parameters;  // Role and value name.
  Extras extras;
};

struct Graph {
  std::vector<Declaration> inputs;
  std::vector<Constant> constants;  // From IR version 4, one that is also an input is only that input's default.
  std::vector<Node> nodes;          // In the file's order, which need not be topological.
  std::vector<Declaration> outputs;
  std::vector<Declaration> value_info;
  std::vector<SparseConstant> sparse_constants;
  std::vector<Annotation> annotations;
  std::string name;
  Extras extras;
};

// The graphs in the attributes of `node`.
std::vector<const Graph*> SubgraphsOf(const Node& node);

// The values of enclosing graphs that the subgraphs of `node` read, each once, in order of first use.
std::vector<std::string> CapturesOf(const Node& node);

// `node 12 "attn/t" (Transpose)`, for messages.
std::string DescribeNode(const Node& node, size_t index);

// `text` in double quotes, with control characters escaped, for messages.
std::string Quoted(absl::string_view text);

}  // namespace untwist::internal
