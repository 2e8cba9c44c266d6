// Checks results against their input, with the evaluator.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/ops/op.h"
#include "ir/run.h"

namespace untwist::internal {

class Checker {
 public:
  // Runs `input` on seeded values. An error says why the evaluator cannot.
  static absl::StatusOr<Checker> For(const Model& input);

  // An error unless `result` runs and gives the same outputs, up to rounding. Equal graphs are run once.
  absl::Status Check(const Model& result);

 private:
  absl::Status Compare(const Model& result) const;

  Feeds feeds_;
  Tensors expected_;
  absl::flat_hash_map<size_t, absl::Status> verdicts_;  // By fingerprint.
};

}  // namespace untwist::internal
