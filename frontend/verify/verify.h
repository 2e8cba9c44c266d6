// Tells whether two models compute the same, by running both on the same seeded inputs.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/driver/fixed_sizes.h"
#include "ir/model.h"

namespace untwist::internal {

struct VerifyOptions {
  // The largest error in a float that counts as none, relative to an output's largest value. By default it follows
  // the types that the output is computed in.
  std::optional<double> tolerance;

  // Sizes to use, in place of those that a search would find.
  FixedSizes sizes;

  // Values to use, by the name of an input.
  std::vector<std::pair<std::string, Tensor>> inputs;

  // A float that is off by no more than this is right, whatever `tolerance` says.
  double absolute_tolerance = 0;

  // What messages call the models.
  std::string first_name = "the first graph";
  std::string second_name = "the second graph";
};

struct Verification {
  std::optional<std::string> difference;  // Where and by how much, if they differ.
  double error = 0;                       // The largest in an output.
  double tolerance = 0;
  int runs = 0;
  std::vector<std::string> notes;  // The sizes, and what weakens the comparison.
};

// Whether `second` gives the results of `first` wherever that ran. An error means that they could not be compared, in
// whole or in part, and says why.
absl::StatusOr<Verification> Verify(const Model& first, const Model& second, const VerifyOptions& options = {});

// A few lines for the terminal.
std::string Summarize(const Verification& verification);

}  // namespace untwist::internal
