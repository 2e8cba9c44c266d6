#include "extract/choose/agenda.h"

#include <algorithm>

namespace untwist::internal {
namespace {

Bans With(Bans bans, const Pick& pick) {
  bans.insert(pick);
  return bans;
}

// Whether another operation makes the class too.
bool HasAlternative(const TensorEGraph& egraph, Id id) {
  int operations = 0;
  for (const ENode node : egraph.Nodes(id)) operations += node.op.kind == Term::Kind::kOperation;
  return operations > 1;
}

}  // namespace

std::vector<Pick> PicksOf(const TensorEGraph& egraph, const Plan& plan) {
  std::vector<Pick> picks;
  for (const Plan::Step& step : plan.steps) {
    if (step.results.empty()) continue;
    const Id id = plan.buffers[step.results[0]].eclass;
    if (step.term.kind == Term::Kind::kView) picks.emplace_back(id, kAnyView);
    if (step.term.kind != Term::Kind::kOperation) continue;
    if (egraph.Family(id).size() > 1) picks.emplace_back(id, kAnyOperation);
    if (HasAlternative(egraph, id)) picks.emplace_back(id, step.term);
  }
  return picks;
}

std::optional<Bans> Agenda::Next() {
  if (retry_) return std::exchange(retry_, std::nullopt);
  alone_.reset();
  while (from_.picks.empty()) {
    if (gains_.empty()) {
      if (!StartAnew()) return std::nullopt;
      continue;
    }
    // Bans in different parts of the graph add up. The best of them has been tried alone.
    const Pick pick = gains_.extract(gains_.begin()).mapped();
    if (joined_) return With(*joined_, pick);
    joined_ = With(from_.bans, pick);
  }
  alone_ = from_.picks.front();
  from_.picks.pop_front();
  return With(from_.bans, *alone_);
}

bool Agenda::StartAnew() {
  fruitless_starts_ = joined_ ? 0 : fruitless_starts_ + 1;
  if (fruitless_starts_ >= 2 || starts_.empty()) return false;
  from_ = std::move(starts_.extract(starts_.begin()).mapped());
  cost_at_start_ = *best_cost_;
  joined_.reset();
  return true;
}

void Agenda::Record(Bans bans, const std::vector<Pick>& picks, double cost) {
  if (alone_ && cost < cost_at_start_) gains_.emplace(cost, *alone_);
  if (joined_ && cost < *best_cost_) joined_ = bans;
  best_cost_ = std::min(cost, best_cost_.value_or(cost));
  starts_.emplace(cost, Start{std::move(bans), {picks.begin(), picks.end()}});
}

}  // namespace untwist::internal
