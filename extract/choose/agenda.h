// Which plans to try from one e-graph, each given by what it must do without.
//
// Layouts are chosen blind to Reshapes, so a plan that is as cheap, or nearly, may need fewer. Say that a Gemm beats a
// MatMul and an Add by 200, and then needs two Reshapes of 310: banning the Gemm finds the better graph.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "extract/choose/plan.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// A class, and what makes it: one operation, any operation, or any View.
using Pick = std::pair<Id, Term>;
using Bans = absl::flat_hash_set<Pick>;

inline constexpr Term kAnyOperation = {Term::Kind::kResult, 0};
inline constexpr Term kAnyView = {Term::Kind::kView, 0};

// The parts of `plan` for which the e-graph may have another way.
std::vector<Pick> PicksOf(const TensorEGraph& egraph, const Plan& plan);

// From the cheapest plan that it has not started from, it bans each pick in turn, and then together those that gained.
// It ends after two such starts in a row that gain nothing.
class Agenda {
 public:
  // The first is to ban nothing.
  std::optional<Bans> Next();

  // Makes `bans` the next, in place of those that were tried last.
  void Retry(Bans bans) { retry_ = std::move(bans); }

  // Tells what came of the last.
  void Record(Bans bans, const std::vector<Pick>& picks, double cost);

 private:
  struct Start {
    Bans bans;
    std::deque<Pick> picks;  // Those that are yet to be banned.
  };

  bool StartAnew();

  std::optional<Bans> retry_ = Bans();
  std::multimap<double, Start> starts_;  // By cost.
  std::optional<double> best_cost_;

  Start from_;
  double cost_at_start_ = 0;
  int fruitless_starts_ = -1;
  std::optional<Pick> alone_;          // What the last trial added to `from_`, unless it joined several.
  std::multimap<double, Pick> gains_;  // By cost: those that are yet to be joined.
  std::optional<Bans> joined_;
};

}  // namespace untwist::internal
