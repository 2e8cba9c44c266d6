// The e-graph that the rules work on.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "rules/language/language.h"
#include "rules/language/operator_names.h"

namespace untwist::internal {

// A use of an operation with a signature, which the input had or a rule made. Rules start from sites, not from their
// variants in other layouts, which would lead to the same places.
struct Site {
  const Operation* operation;
  std::vector<Id> ports;  // The operands, then the results.
  int span = 1;           // How many operators of the input it stands for.
};

using Members = absl::InlinedVector<Id, 16>;

class TensorEGraph : public egraph::EGraph<Term, TensorAnalysis> {
 public:
  // Up to this size, a constant is computed at once, so that equal ones merge.
  static constexpr int64_t kSmallBytes = 4096;

  explicit TensorEGraph(const LanguageOptions& options) : EGraph(TensorAnalysis(options)) {}

  int64_t opset() const { return analysis().opset(); }
  const Tables& tables() const { return analysis().tables(); }

  Id AddInput(InputValue input);
  Id AddConstant(const Tensor& tensor);
  Id AddSizes(std::vector<Dim> sizes, absl::Span<const Id> anchors);

  // A constant like the constant `source`, which `compute` makes of it if it is ever read. Equal
  // `recipe`s stand for equal functions, and give one class.
  Id AddConstantFrom(Id source, const Tensor& recipe, ConstantPool::Compute compute);

  // Likewise of several constants, with the type of the first and `size` elements.
  Id AddConstantFrom(absl::Span<const Id> sources, int64_t size, const Tensor& recipe, ConstantPool::Compute compute);

  // The constant e-node of a class that has a value, without computing that.
  Id AddLazyConstant(Id id);

  // `source` in `layout`. The View points at the root of the family, so that a family is a star; where the layouts do
  // not compose, it starts a new family.
  Id AddView(Id source, LayoutId layout);
  Id AddView(Id source, const Layout& layout) { return AddView(source, tables().layouts.Intern(layout)); }

  // The class that AddView would give, if it exists in the family of `source`.
  std::optional<Id> FindView(Id source, LayoutId layout) const;
  std::optional<Id> FindView(Id source, const Layout& layout) const {
    return FindView(source, tables().layouts.Intern(layout));
  }

  // The layout that turns the root of its family into the class.
  const Layout& LayoutOf(Id id) const { return tables().layouts[data(id).layout]; }

  // What undoes that.
  LayoutId BackToRoot(Id id) const { return tables().layouts.Inverse(data(id).layout); }

  // The layout that turns one member of a family into another, if there is one.
  std::optional<LayoutId> LayoutBetween(Id from, Id to) const {
    return tables().layouts.Then(BackToRoot(from), data(to).layout);
  }

  struct Added {
    Term term;
    std::vector<Id> results;
  };
  Added AddOperation(Operation operation, absl::Span<const Id> operands);
  Added AddOperation(uint32_t index, absl::Span<const Id> operands);

  // As AddOperation, and makes a site of it.
  Added AddSite(Operation operation, absl::Span<const Id> operands, int span = 1);

  const Site& site(int index) const { return sites_[index]; }

  // The canonical classes in the family of `id`, oldest first.
  Members Family(Id id) const;

  // The sites that have one of `classes` on a port, each once.
  std::vector<int> SitesAt(absl::Span<const Id> classes) const;

  // Those that have the class as a result. A value may have thousands of readers, but has few of these.
  std::vector<int> SitesInto(Id id) const;

  // The operation of `node`, or null if it is another kind of term.
  const Operation* OperationOf(const ENode& node) const {
    return node.op.kind == Term::Kind::kOperation ? &tables().operations[node.op.index] : nullptr;
  }

  // The same, if it is a known operator among `names`, such as "Clip|Relu".
  const Operation* OperationOf(const ENode& node, OperatorNames names) const {
    return (data(node.eclass).operators & names.bits) != 0 ? OperationAmong(node, names.text) : nullptr;
  }

  // Whether the class has one of them, and whether any class has.
  bool Has(Id id, OperatorNames names) const {
    return (data(id).operators & names.bits) != 0 && HasAmong(id, names.text);
  }
  bool Has(absl::string_view names) const;

  // Whether the family of the class was there before any rule ran.
  bool IsOfInput(Id id) const { return data(id).root < loaded_ids_; }
  // The classes that the graph gives out, by the ids that they had then.
  const std::vector<Id>& required() const { return required_; }
  void EndLoading(std::vector<Id> required) { loaded_ids_ = id_count(), required_ = std::move(required); }

  // The flat value of the class, if it is constant and the evaluator can compute it.
  std::optional<Tensor> ValueOf(Id id) const;

  bool IsSmallConstant(Id id) const { return data(id).constant && !data(id).tuple && data(id).bytes() <= kSmallBytes; }

 private:
  Id AddConstantTerm(ConstantId constant, DataType type, int64_t size);
  const Operation* OperationAmong(const ENode& node, absl::string_view names) const;
  bool HasAmong(Id id, absl::string_view names) const;

  std::vector<Site> sites_;
  size_t loaded_ids_ = 0;
  std::vector<Id> required_;
  absl::flat_hash_set<std::string> operators_;
  absl::flat_hash_map<std::pair<std::vector<ConstantId>, Tensor>, ConstantId> recipes_;
};

// Whether a Transpose or Reshape of this element type is valid in `opset`, and runs wherever the other operators do.
bool CanRearrange(DataType type, int64_t opset);

}  // namespace untwist::internal
