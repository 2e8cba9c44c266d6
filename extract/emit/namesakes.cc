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
    for (const int index : fused) taken_.insert(namesakes_[index] = MainOf(index));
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

  const Node* MainOf(int index) const {
    const Plan::Step& step = plan_.steps[index];
    const Node& node = NodeOf(index);
    const auto is_alike = [&](const Source::Use* use) {
      return use->node->op == node.op || (IsProduct(*use->node) && IsProduct(node));
    };
    const Uses before = BeforeResult(step);
    if (const auto found = std::ranges::find_if(before, is_alike); found != before.end()) return (*found)->node;
    if (!before.empty()) return before[0]->node;
    // The input lacks the step's result, as when a scale has come from beyond a Relu.
    const Uses after = AfterOperands(step);
    const auto found = std::ranges::find_if(after, is_alike);
    return found != after.end() ? (*found)->node : nullptr;
  }

  // The free nodes between the step's operands and its result, from the result up.
  Uses BeforeResult(const Plan::Step& step) const {
    const auto climb = [&](Id id, Uses& uses) {
      const auto is_it = [&](int operand) { return FamilyOfBuffer(operand) == FamilyOf(id); };
      if (id != egraph::kNoId && std::ranges::none_of(step.operands, is_it)) AddFree(origins_.ProducersOf(id), uses);
    };
    Uses uses;
    for (const int result : step.results) climb(plan_.buffers[result].eclass, uses);
    for (size_t i = 0; i < uses.size(); ++i) {
      if (IsProduct(*uses[i]->node)) continue;
      for (const Id operand : uses[i]->operands) climb(operand, uses);
    }
    return uses;
  }

  // The free nodes that follow the step's operands, or the namesakes of what makes those, nearest first.
  Uses AfterOperands(const Plan::Step& step) const {
    Uses uses;
    const auto add_readers = [&](Id id) {
      if (const auto found = readers_.find(FamilyOf(id)); found != readers_.end()) AddFree(found->second, uses);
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
    for (size_t i = 0; i < uses.size(); ++i) {
      if (!IsProduct(*uses[i]->node)) descend(*uses[i]);
    }
    return uses;
  }

  // A node with fields that we do not know lends them to no other.
  void AddFree(absl::Span<const Source::Use* const> more, Uses& uses) const {
    for (const Source::Use* use : more.first(std::min(more.size(), kMostCandidates))) {
      const bool is_free = !taken_.contains(use->node) && use->node->extras.unknown.empty();
      if (is_free && uses.size() < kMostCandidates && std::ranges::count(uses, use) == 0) uses.push_back(use);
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
