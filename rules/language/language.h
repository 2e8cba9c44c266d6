// Tensors as an e-graph language, and what is known of each class.
//
// A class is a flat buffer. Shapes belong to the operators that read and write it, so a reshape is no e-node at all.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "egraph/egraph.h"
#include "ir/operation.h"
#include "rules/language/constant_pool.h"
#include "rules/language/interner.h"
#include "rules/language/layout_table.h"

namespace untwist::internal {

using egraph::Id;

struct Term {
  enum class Kind : uint32_t {
    kInput,      // A value that the graph is given: `Tables::inputs[index]`.
    kConstant,   // `index` is a ConstantId.
    kSizes,      // An int64 tensor that holds `Tables::sizes[index]`. Its children bring the symbols that no input has.
    kView,       // Its child in `Tables::layouts[index]`.
    kOperation,  // `Tables::operations[index]` on its children. With several results, the class is their tuple.
    kResult,     // Result `index` of its child, a tuple.
  };

  Kind kind;
  uint32_t index;

  friend bool operator==(const Term&, const Term&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Term& term) {
    return H::combine(std::move(state), term.kind, term.index);
  }
};

using ENode = egraph::NodeRef<Term>;

struct InputValue {
  std::string name;
  DataType type;
  Shape shape;
};

// What terms refer to.
struct Tables {
  std::vector<InputValue> inputs;
  ConstantPool constants;
  Interner<std::vector<Dim>> sizes;
  LayoutTable layouts;
  Interner<Operation> operations;
};

struct ClassData {
  DataType type = DataType::kUndefined;
  Dim size = Dim::Unknown();  // In elements.

  // The class is `layout` of `root`. Classes with one root are a *family*. The root is named by the id that it was born
  // with, so that of two roots the lower is the older.
  Id root = 0;
  LayoutId layout = kIdentity;

  std::optional<ConstantId> constant;  // Its value, if that can be computed now.
  bool is_weight = false;              // Whether it depends on constants alone, even if it does not fold.
  bool is_rescaled = false;            // Whether it comes of a weight whose channels a rule has scaled unevenly.
  bool is_exact = false;               // Whether its arithmetic must stay as it is. See ir/exact.h.

  uint64_t operators = 0;  // The `OperatorNames::bits` of its e-nodes.

  const Operation* tuple = nullptr;  // If the class is a tuple, the operation whose results it holds.

  std::vector<int> sites;        // The sites that have it on a port.
  std::vector<int> sites_into;   // Those of them that have it as a result.
  std::vector<uint32_t> shapes;  // A few of those that the input gives it, as indices of `Tables::sizes`.

  // Of a constant.
  int64_t bytes() const;

  void NoteShape(uint32_t shape);
};

struct LanguageOptions {
  int64_t opset;
  int max_rank;

  // If not, only inverses cancel. For measuring what composition is worth.
  bool composes = true;

  // The target's wishes, by operator.
  std::set<std::string> spelled_out;  // By their definitions.
  std::set<std::string> never_folded;
  std::set<std::string> wanted;        // Made only on request: attention, which assumes something, and vendors'.
  std::set<std::string> approximated;  // Spelled out even in ways that are not equal.

  bool narrows_indices = false;  // Whether constant indices are offered in int32 too.
};

class TensorAnalysis {
 public:
  using Data = ClassData;
  using EGraph = egraph::EGraph<Term, TensorAnalysis>;

  explicit TensorAnalysis(LanguageOptions options) : options_(std::move(options)) {}

  Data Make(const EGraph& egraph, const Term& term, absl::Span<const Id> children, Id id);
  static egraph::Merged Merge(Data& into, Data from);
  void Modify(EGraph& egraph, Id id);

  Tables& tables() { return tables_; }
  const Tables& tables() const { return tables_; }
  const LanguageOptions& options() const { return options_; }
  int64_t opset() const { return options_.opset; }
  int max_rank() const { return options_.max_rank; }

  // `first` and then `second`, if that is one layout within the limit on rank. A layout alone always is.
  std::optional<LayoutId> Compose(LayoutId first, LayoutId second) const;

  // Holds every class that has or had this root, by any of its ids.
  absl::Span<const Id> PastMembers(Id root) const;

  // Tells what the constant `id` holds, before a term refers to it.
  void DescribeConstant(ConstantId id, DataType type, int64_t size) { described_[id] = {type, size}; }

 private:
  Data MakeView(const Data& child, LayoutId layout, Id id);
  Data MakeOperation(const EGraph& egraph, const Operation& operation, absl::Span<const Id> children, Id id);
  Data MakeResult(const Data& tuple, int index, Id id);

  LanguageOptions options_;
  Tables tables_;
  absl::flat_hash_map<ConstantId, std::pair<DataType, int64_t>> described_;
  absl::flat_hash_map<Id, std::vector<Id>> members_;
};

}  // namespace untwist::internal
