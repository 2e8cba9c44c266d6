#include "extract/emit/namesakes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace untwist::internal {
namespace {

using Uses = std::vector<const Source::Use*>;

// A search for a step's namesake looks at no more nodes than this.
constexpr size_t kMostCandidates = 32;

bool IsProduct(const Node& node) {
  constexpr absl::string_view kProducts[] = {"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"};
  return std::ranges::count(kProducts, absl::string_view(node.op)) > 0;
}

class NamesakeFinder {
 public:
  NamesakeFinder(const Plan& plan, const std::vector<StepForm>& forms, const Origins& origins)
      : plan_(plan), forms_(forms), origins_(origins), namesakes_(plan.steps.size()) {}

  std::vector<const Node*> Find() && {
    std::vector<int> fused;
    for (int index = 0; index < std::ssize(plan_.steps); ++index) {
      const Plan::Step& step = plan_.steps[index];
      if (step.term.kind != Term::Kind::kOperation && step.term.kind != Term::Kind::kView) continue;
      namesakes_[index] = forms_[index].origin != nullptr ? forms_[index].origin : SameWork(step, NodeOf(index).op);
      if (namesakes_[index] == nullptr && step.term.kind == Term::Kind::kOperation) fused.push_back(index);
    }
    if (fused.empty()) return std::move(namesakes_);
    taken_.insert(namesakes_.begin(), namesakes_.end());
    for (const Source::Use& use : origins_.source().uses) {
      uses_[use.node] = &use;
      for (const Id operand : use.operands) readers_[FamilyOf(operand)].push_back(&use);
    }
    for (const int index : fused) taken_.insert(namesakes_[index] = MainOfFused(index));
    // The input may lack a step's result, as when a scale has come from beyond a Relu.
    for (const int index : fused) {
      if (namesakes_[index] != nullptr) continue;
      taken_.insert(namesakes_[index] = AlikeAmong(AfterOperands(plan_.steps[index]), NodeOf(index)));
    }
    return std::move(namesakes_);
  }

 private:
  const Node& NodeOf(int index) const { return forms_[index].spelling.node; }
  Id FamilyOf(Id id) const { return id == egraph::kNoId ? id : origins_.egraph().data(id).root; }
  Id FamilyOfBuffer(int buffer) const { return FamilyOf(plan_.buffers[buffer].eclass); }

  const Node* SameWork(const Plan::Step& step, const std::string& op) const {
    const Id result = step.results.empty() ? egraph::kNoId : plan_.buffers[step.results[0]].eclass;
    if (result == egraph::kNoId) return nullptr;
    if (step.term.kind == Term::Kind::kOperation) {
      for (const Source::Use* use : origins_.ProducersOf(result)) {
        if (use->node->Is(op) && use->node->extras.unknown.empty()) return use->node;
      }
    }
    for (const Source::Rearrangement* node : origins_.RearrangementsInto(result)) {
      if (node->node->Is(op)) return node->node;
    }
    return nullptr;
  }

  // One of `uses` with the operator of `node`, by preference one whose name is free. Any product is like another.
  const Node* AlikeAmong(const Uses& uses, const Node& node) const {
    const Node* alike = nullptr;
    for (const Source::Use* use : uses) {
      if (use->node->op != node.op && !(IsProduct(*use->node) && IsProduct(node))) continue;
      if (!taken_.contains(use->node)) return use->node;
      if (alike == nullptr) alike = use->node;
    }
    return alike;
  }

  // Where nothing that was fused is like the step, as with a Gelu, the last of it lends its name.
  const Node* MainOfFused(int index) const {
    const Uses uses = BeforeResult(plan_.steps[index]);
    if (const Node* alike = AlikeAmong(uses, NodeOf(index))) return alike;
    const bool fits = !uses.empty() && !IsProduct(*uses[0]->node) && !IsProduct(NodeOf(index));
    return fits && !taken_.contains(uses[0]->node) ? uses[0]->node : nullptr;
  }

  // The nodes between the step's operands and its result, from the result up to a product.
  Uses BeforeResult(const Plan::Step& step) const {
    const auto climb = [&](Id id, Uses& uses) {
      const auto is_it = [&](int operand) { return FamilyOfBuffer(operand) == FamilyOf(id); };
      if (id != egraph::kNoId && std::ranges::none_of(step.operands, is_it)) Add(origins_.ProducersOf(id), uses);
    };
    Uses uses;
    for (const int result : step.results) climb(plan_.buffers[result].eclass, uses);
    for (size_t i = 0; i < uses.size(); ++i) {
      if (IsProduct(*uses[i]->node)) continue;
      for (const Id operand : uses[i]->operands) climb(operand, uses);
    }
    return uses;
  }

  // The nodes that follow the step's operands, or the namesakes of what makes those, down to a product.
  Uses AfterOperands(const Plan::Step& step) const {
    Uses uses;
    const auto add_readers = [&](Id id) {
      if (const auto found = readers_.find(FamilyOf(id)); found != readers_.end()) Add(found->second, uses);
    };
    const auto descend = [&](const Source::Use& use) {
      for (const int result : use.results) {
        if (result >= 0) add_readers(origins_.source().values[result].id);
      }
    };
    for (int operand : step.operands) {
      if (plan_.IsConstant(operand)) continue;
      while (plan_.StepOf(operand).term.kind == Term::Kind::kView) operand = plan_.StepOf(operand).operands[0];
      add_readers(plan_.buffers[operand].eclass);
      if (const auto maker = uses_.find(namesakes_[plan_.buffers[operand].step]); maker != uses_.end()) {
        descend(*maker->second);
      }
    }
    for (size_t next = 0; next < uses.size();) {
      const Source::Use& use = *uses[next++];
      if (!IsProduct(*use.node)) descend(use);
    }
    return uses;
  }

  // A node with fields that we do not know lends them to no other.
  static void Add(absl::Span<const Source::Use* const> more, Uses& uses) {
    for (size_t i = 0; i < more.size() && uses.size() < kMostCandidates; ++i) {
      if (more[i]->node->extras.unknown.empty() && std::ranges::count(uses, more[i]) == 0) uses.push_back(more[i]);
    }
  }

  const Plan& plan_;
  const std::vector<StepForm>& forms_;
  const Origins& origins_;
  std::vector<const Node*> namesakes_;
  absl::flat_hash_set<const Node*> taken_;
  absl::flat_hash_map<const Node*, const Source::Use*> uses_;
  absl::flat_hash_map<Id, Uses> readers_;  // By family.
};

}  // namespace

std::vector<const Node*> NamesakesOf(const Plan& plan, const std::vector<StepForm>& forms, const Origins& origins) {
  return NamesakeFinder(plan, forms, origins).Find();
}

}  // namespace untwist::internal
