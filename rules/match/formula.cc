#include "rules/match/formula.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace untwist::internal {
namespace {

bool IsScalar(const TensorEGraph& egraph, Id id, double value) {
  const ClassData& data = egraph.data(id);
  if (data.size != 1 || !(IsFloat(data.type) || IsInteger(data.type))) return false;
  const std::optional<Tensor> tensor = egraph.ValueOf(id);
  const double nearest = IsFloat(data.type) ? Tensor::From<double>(data.type, {}, {value}).To<double>()[0] : value;
  return tensor && std::abs(tensor->To<double>()[0] - nearest) <= std::abs(nearest) * 0x1p-22;
}

}  // namespace

Formula Formula::Variable(int number) {
  Formula formula(0.0);
  formula.variable_ = number;
  return formula;
}

Formula::Formula(double value) : value_(value) {}

Formula::Formula(std::string op, std::vector<Formula> operands) : op_(std::move(op)), operands_(std::move(operands)) {}

int Formula::Depth() const {
  int depth = 0;
  for (const Formula& operand : operands_) depth = std::max(depth, operand.Depth() + 1);
  return depth;
}

void Formula::ForEachMatch(const TensorEGraph& egraph, Id id, absl::FunctionRef<void(const Match&)> visit) const {
  Match match;
  MatchClass(egraph, id, match, [&] { visit(match); });
}

void Formula::MatchClass(const TensorEGraph& egraph, Id id, Match& match, Continue next) const {
  if (variable_ >= 0) {
    match.variables.resize(std::max<size_t>(match.variables.size(), variable_ + 1), egraph::kNoId);
    const Id bound = std::exchange(match.variables[variable_], id);
    if (bound == egraph::kNoId || bound == id) next();
    match.variables[variable_] = bound;
    return;
  }
  if (op_.empty()) {
    if (IsScalar(egraph, id, value_)) next();
    return;
  }
  for (const ENode node : egraph.Nodes(id)) {
    const Operation* operation = egraph.OperationOf(node);
    if (operation == nullptr || !operation->signature || operation->name() != op_ ||
        node.children.size() != operands_.size()) {
      continue;
    }
    match.operations.push_back(operation);
    MatchOperands(egraph, node.children, match, next);
    if ((op_ == "Add" || op_ == "Mul") && node.children[0] != node.children[1]) {
      MatchOperands(egraph, {node.children[1], node.children[0]}, match, next);
    }
    match.operations.pop_back();
  }
}

void Formula::MatchOperands(const TensorEGraph& egraph, absl::Span<const Id> ids, Match& match, Continue next) const {
  if (ids.empty()) return next();
  operands_.end()[-std::ssize(ids)].MatchClass(egraph, ids[0], match,
                                               [&] { MatchOperands(egraph, ids.subspan(1), match, next); });
}

}  // namespace untwist::internal
