// The first step of a match: the library's matcher, on a view of the e-graph.
#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "egraph/match.h"
#include "ir/ops/numeric.h"
#include "rules/match/pattern.h"

namespace untwist::internal {
namespace {

// For one class. A pattern that would need more may miss a match.
constexpr int64_t kMostNodesTried = 4096;

// Whether the class is a constant that holds only `value`. Of floats, 0 and -0 differ.
bool IsFull(const TensorEGraph& egraph, Id id, double value) {
  constexpr int64_t kMostElements = 1 << 16;
  const ClassData& data = egraph.data(id);
  if (!data.constant || !IsReal(data.type) || data.size.constant() > kMostElements) return false;
  const std::optional<Tensor> tensor = egraph.ValueOf(id);
  const auto holds = [&](const Tensor& part) {
    return std::ranges::all_of(part.To<double>(), [&](double element) {
      return element == value && (!IsFloat(data.type) || std::signbit(element) == std::signbit(value));
    });
  };
  return tensor && tensor->size() > 0 && holds(tensor->Strided({1}, {1})) && holds(*tensor);
}

}  // namespace

// As the matcher sees it, an operator is the index of a part of the pattern, and a class has a node for each way in
// which it can be that part. The children are the part's operands, and last the number of a Step, which holds all the
// rest.
class Pattern::Searcher::State {
 public:
  using Operator = int;

  explicit State(const Pattern& pattern) : pattern_(pattern), searcher_(Compile(0)) {
    for (const Part& part : pattern.parts_) names_.emplace_back(part.call.node.op);
  }

  // The id after the last class stands for an operand that is none.
  size_t id_count() const { return egraph_->id_count() + 1; }
  Id Find(Id id) const { return id; }

  std::vector<egraph::NodeRef<int>> Nodes(Id id) const {
    std::vector<egraph::NodeRef<int>> nodes;
    for (int index = 0; id < egraph_->id_count() && index < std::ssize(pattern_.parts_); ++index) {
      ForEachStep(index, id, [&](Match::Step step) {
        std::vector<Id>& children = children_.emplace_back(step.operands);
        std::ranges::replace(children, egraph::kNoId, static_cast<Id>(egraph_->id_count()));
        children.push_back(static_cast<Id>(steps_.size()));
        steps_.push_back(std::move(step));
        nodes.push_back({index, children, id, true});
      });
    }
    return nodes;
  }

  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes,
              absl::FunctionRef<bool(absl::Span<const Id>)> wants, absl::FunctionRef<void(Match&)> found) {
    egraph_ = &egraph;
    searcher_.Reset(*this);
    const auto report = [&](const egraph::Match& occurrence) {
      absl::InlinedVector<Id, 6> key = {occurrence.eclass};
      for (const int variable : variables_) {
        if (occurrence.vars[variable] < egraph.id_count()) key.push_back(occurrence.vars[variable]);
      }
      if (!wants(key)) return;
      Match match = {{}, egraph, occurrence.eclass};
      for (size_t index = 0; index < pattern_.parts_.size(); ++index)
        match.steps.push_back(&steps_[occurrence.vars[index]]);
      if (pattern_.Bind(0, {}, match)) found(match);
    };
    for (const Id id : classes) {
      if (MayStartAt(id)) searcher_.Search({id}, report, kMostNodesTried);
    }
    steps_.clear();
    children_.clear();
    cuts_.clear();
  }

 private:
  // Variable i is the Step of part i. Each literal gets a variable of its own, since only the proof looks at it.
  egraph::Pattern<int> Compile(int index) {
    const Part& part = pattern_.parts_[index];
    std::vector<egraph::Pattern<int>> children;
    for (size_t i = 0; i < part.operands.size(); ++i) {
      const Expression::Variable* variable = part.call.operands[i].variable();
      const std::string name = variable != nullptr ? variable->name : absl::StrCat(index, " ", i);
      const auto [entry, is_new] = numbers_.try_emplace(name, pattern_.parts_.size() + numbers_.size());
      if (is_new && variable != nullptr) variables_.push_back(entry->second);
      children.push_back(part.operands[i] >= 0 ? Compile(part.operands[i]) : egraph::Var(entry->second));
    }
    children.emplace_back(egraph::Var(index));
    return {index, children};
  }

  bool MayStartAt(Id id) const {
    const ClassData& data = egraph_->data(id);
    return data.tuple == nullptr && (!pattern_.parts_[0].polynomial || IsFloat(data.type)) && MayBe(0, id);
  }

  // A look at the operators of the top two levels, which rules out most classes for far less than a Step costs.
  bool MayBe(int index, Id id) const {
    const Part& part = pattern_.parts_[index];
    if (part.polynomial) return egraph_->Has(id, kArithmetic) && LeadsToAnchor(index, id);
    if (part.is_view || part.call.results > 1) return true;
    if (egraph_->data(id).constant && part.call.node.op == "Full") {
      return IsFull(*egraph_, id, std::get<double>(part.call.operands[0].value));
    }
    if ((egraph_->data(id).operators & names_[index].bits) == 0) return false;
    if (index > 0) return egraph_->Has(id, names_[index]);
    for (const ENode node : egraph_->Nodes(id)) {
      const auto is_there = [&](int operand) {
        return operand < 0 || std::ranges::any_of(node.children, [&](Id child) { return MayBe(operand, child); });
      };
      if (egraph_->OperationOf(node, names_[index]) != nullptr && std::ranges::all_of(part.operands, is_there)) {
        return true;
      }
    }
    return false;
  }

  // Working out cuts is the dear part, so first it looks for an operator that the arithmetic must lead to.
  bool LeadsToAnchor(int index, Id id) const {
    const Part& part = pattern_.parts_[index];
    const auto anchor = std::ranges::find_if(part.operands, [&](int operand) {
      const Part* leaf = operand >= 0 ? &pattern_.parts_[operand] : nullptr;
      return leaf != nullptr && !leaf->polynomial && !leaf->is_view && leaf->call.results == 1;
    });
    return anchor == part.operands.end() || CutsOf(index).Reaches(id, names_[*anchor]);
  }

  Cuts& CutsOf(int index) const {
    const Part& part = pattern_.parts_[index];
    return cuts_.try_emplace(index, *egraph_, *part.polynomial, part.operands.size()).first->second;
  }

  void ForEachStep(int index, Id id, absl::FunctionRef<void(Match::Step)> visit) const {
    const Part& part = pattern_.parts_[index];
    Match::Step step = {id, std::nullopt, nullptr, std::vector(part.operands.size(), egraph::kNoId)};
    if (part.polynomial) {
      if (!MayBe(index, id)) return;
      for (auto& [cut, leaves] : CutsOf(index).Matching(id)) visit({id, std::nullopt, cut, std::move(leaves)});
    } else if (part.call.node.op == "Full") {
      if (IsFull(*egraph_, id, std::get<double>(part.call.operands[0].value))) visit(step);
    } else if (part.is_view) {
      for (const Id member : egraph_->Family(id)) step.operands[0] = member, visit(step);
    } else if (part.call.results == 1) {
      ForEachOperation(index, id, step, visit);
    } else {
      const Term result = {Term::Kind::kResult, static_cast<uint32_t>(part.call.result)};
      for (const ENode node : egraph_->Nodes(id)) {
        if (node.op == result) ForEachOperation(index, node.children[0], step, visit);
      }
    }
  }

  void ForEachOperation(int index, Id id, Match::Step step, absl::FunctionRef<void(Match::Step)> visit) const {
    for (const ENode node : egraph_->Nodes(id)) {
      const Operation* operation = egraph_->OperationOf(node, names_[index]);
      if (operation == nullptr) continue;
      const std::vector<Spelling::Operand>& inputs = operation->spelling.operands;
      for (size_t i = 0; i < step.operands.size(); ++i) {
        const auto* port = i < inputs.size() ? std::get_if<Spelling::Port>(&inputs[i]) : nullptr;
        step.operands[i] = port != nullptr ? node.children[port->index] : egraph::kNoId;
      }
      step.node = node;
      visit(step);
      if (step.operands.size() != 2 || !IsAmong(operation->name(), "Add|Mul|And|Or|Max|Min")) continue;
      visit({step.id, node, nullptr, {step.operands[1], step.operands[0]}, /*is_swapped=*/true});
    }
  }

  const Pattern& pattern_;
  std::vector<OperatorNames> names_;  // By part.
  std::map<std::string, int> numbers_;
  std::vector<int> variables_;  // The numbers of those that have names.
  egraph::internal::Searcher<State> searcher_;

  // These last for one search.
  const TensorEGraph* egraph_ = nullptr;
  mutable std::deque<Match::Step> steps_;
  mutable std::deque<std::vector<Id>> children_;
  mutable std::map<int, Cuts> cuts_;  // By part.
};

Pattern::Searcher::Searcher(const Pattern& pattern) : pattern_(pattern) {}
Pattern::Searcher::~Searcher() = default;

void Pattern::Searcher::Search(const TensorEGraph& egraph, absl::Span<const Id> classes,
                               absl::FunctionRef<bool(absl::Span<const Id>)> wants,
                               absl::FunctionRef<void(Match&)> found) {
  const auto may_occur = [&](const Part& part) {
    return part.polynomial || part.is_view || part.call.node.op == "Full" || egraph.Has(part.call.node.op);
  };
  if (state_ == nullptr && std::ranges::all_of(pattern_.parts_, may_occur)) state_ = std::make_unique<State>(pattern_);
  if (state_ != nullptr) state_->Search(egraph, classes, wants, found);
}

}  // namespace untwist::internal
