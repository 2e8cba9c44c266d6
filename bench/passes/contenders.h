// The optimizers that the benchmark compares.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "extract/target/cost_model.h"
#include "ir/model.h"

namespace untwist::internal {

struct Answer {
  Model model;
  bool is_cut_short = false;  // Whether the search over orders ran out of work.
};

struct Contender {
  std::string name;
  std::function<absl::StatusOr<Answer>(const Model& model, const CostModel& costs)> run;
};

// "input" first, which changes nothing, and "untwist" last.
std::vector<Contender> Contenders();

}  // namespace untwist::internal
