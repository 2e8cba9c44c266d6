// One run of both graphs on the same inputs, and its verdict.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/verify/branches.h"
#include "frontend/verify/inputs.h"
#include "frontend/verify/landmarks.h"
#include "frontend/verify/sizes.h"
#include "frontend/verify/verify.h"

namespace untwist::internal {

// What all trials of two graphs share.
struct Pairing {
  const Model& first;
  const Model& second;
  const VerifyOptions& options;
  const Inference& symbolic;  // Of the first graph, with its sizes open.
  Feeds defaults;             // Of the first graph.
  Landmarks landmarks;
  Branches branches;
  int64_t most_bytes = Budget::kUnlimited;
  std::vector<double> scales;  // The largest that each output has had on ordinary inputs.
};

struct Trial {
  std::shared_ptr<const Sized> sized;
  Sampling sampling;
  Forcing forcing;

  // A probe has extreme values or sizes. What overflows in it proves nothing, nor does what rounding can explain.
  bool is_probe = false;
  int64_t most_work = Budget::kUnlimited;
};

struct Outcome {
  struct Output {
    bool is_compared;  // Whether it had a finite element, or depends on no element of an input.
    bool is_empty;
    double scale;
  };

  std::optional<std::string> difference;
  double error = 0;      // The largest in an output.
  double tolerance = 0;  // Likewise.
  std::vector<Output> outputs;
  Branches::Forks reached;
  std::set<std::string> notes;
};

// Adds what it takes to `work`. FailedPrecondition if the trial proves nothing where another might: the first graph
// does not run, or only thanks to a cut point that other sizes may avoid.
absl::StatusOr<Outcome> RunTrial(const Pairing& pairing, const Trial& trial, int64_t& work);

}  // namespace untwist::internal
