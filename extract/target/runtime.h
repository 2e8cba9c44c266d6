// What runtimes have kernels for, and fuse. The rules know none of this: they offer what is equal.
#pragma once

#include "absl/types/span.h"
#include "extract/target/cost_model.h"
#include "extract/target/target.h"
#include "rules/language/load.h"

namespace untwist::internal {

// An operation that the input lacks, on its operands.
struct Newcomer {
  const TensorEGraph& egraph;
  const Operation& operation;
  absl::Span<const Id> operands;
  Id result;
  absl::Span<const Source::Use* const> rivals;  // The input's nodes that give the same, in any layout.
};

// Whether a result may have it. The input's own nodes are always legal.
bool IsLegal(const Newcomer& newcomer);

// Tells the rules which operators to leave on their constants, and which to make or to spell out.
void SetWishes(const Target& target, const CostModel& costs, LanguageOptions& language);

}  // namespace untwist::internal
