// What a user asks for, by whichever interface, and the work that follows from it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/api/rule_choice.h"
#include "frontend/driver/optimize.h"
#include "frontend/explain/explain.h"
#include "frontend/verify/verify.h"
#include "untwist/untwist.h"

namespace untwist::internal {

struct Request : untwist::Options {
  // Whether `input_shapes` may replace sizes that the model has fixed.
  bool overwrites_shapes = false;

  bool inlines_functions = false;
  bool declares_outputs = false;  // Whether the outputs get the shapes that are inferred.
  std::string dtype;              // "fp16" or "fp32", if the floats of the result are to be converted.

  // How to verify. A shape without a name is that of the only input.
  VerifyOptions check;
};

absl::StatusOr<std::optional<absl::Duration>> TimeLimitOf(const Request& request);

// The sizes that `request` fixes, with every shape named.
absl::StatusOr<FixedSizes> SizesFor(const Graph& graph, const Request& request);

// `model`, knowing what the request's target and rules say of its operators.
absl::StatusOr<Model> WithUsersOperators(Model model, const Request& request);

struct Job {
  // An error names the option that is wrong, or that does not fit `model`.
  static absl::StatusOr<Job> For(Model model, Request request);

  // If verification was asked for, a result that fails it is an error.
  absl::StatusOr<Optimized> Optimize() const;
  absl::StatusOr<Explained> Explain() const;

  // `result` with the floats that were asked for. It then has another interface than `input`, so it is verified first.
  absl::StatusOr<Model> Convert(Model result) const;

  Model input;  // With the interface that was asked for.
  Options options;
  bool verifies = false;
  VerifyOptions check;
  std::vector<OpsetImport> domains;  // Those that the target or the user's rules may bring in.
  Skipping skipping;
  bool declares_outputs = false;
  std::optional<DataType> float_type;
  int64_t frozen_inputs = 0;
};

// The public interfaces report bad input with exceptions.
inline void OrThrow(const absl::Status& status) {
  if (!status.ok()) throw Error(std::string(status.message()));
}

template <typename T>
T OrThrow(absl::StatusOr<T> result) {
  OrThrow(result.status());
  return *std::move(result);
}

}  // namespace untwist::internal
