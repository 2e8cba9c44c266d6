// Cut points: nodes that the evaluator cannot compute. Both graphs must put the same values into them, and get the same
// made-up values out.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/verify/inputs.h"
#include "frontend/verify/sizes.h"
#include "ir/ops/op.h"
#include "ir/run.h"

namespace untwist::internal {

// Serves one run of the first graph, and then one of the second.
class CutPoints {
 public:
  // The arguments must outlive this.
  CutPoints(const Sized& first, const Model& second, double tolerance, Sampler& sampler);

  // Makes up results in the first graph.
  absl::StatusOr<Tensors> Record(const RunningNode& running);

  // The results of the counterpart in the first graph. Aborted if its inputs differ, and Unimplemented if there is
  // none.
  absl::StatusOr<Tensors> Replay(const RunningNode& running);

  // Unimplemented if the second graph did without a cut point of the first, so that its results may rightly differ.
  absl::Status CheckAllReplayed() const;

  // Unimplemented if the graphs differ in how many draws got the repeated value, which hides that.
  absl::Status CheckRepeatedDraws() const;

  // Whether other sizes or values might let the evaluator do without a cut point.
  bool has_declined() const { return has_declined_; }
  bool guessed_shapes() const { return guessed_shapes_; }
  const std::set<std::string>& notes() const { return notes_; }

 private:
  // A kPure operator has no evaluator, and a kDeclined one has one that does not cover this use.
  enum class Nature { kUnknown, kRandom, kPure, kDeclined };

  struct Cut {
    Node node;
    Nature nature;
    Data inputs;
    Tensors outputs;
    bool is_replayed = false;
  };

  static bool IsRepeatable(Nature nature) { return nature == Nature::kPure || nature == Nature::kDeclined; }
  Nature NatureOf(const RunningNode& running);
  Value Guess(const RunningNode& running, const std::string& output, Value known);
  absl::StatusOr<Tensors> MakeUp(const RunningNode& running);
  absl::StatusOr<Tensors> Repeated(const RunningNode& running, int side);
  absl::Status CompareInputs(const Cut& cut, const RunningNode& running) const;

  const Sized& first_;
  const Model& second_;
  double tolerance_;
  Sampler& sampler_;
  std::set<std::pair<std::string, Ints>> draws_[2];  // The names and shapes of each graph's unseeded draws.
  double repeated_value_;
  int repeated_draws_[2] = {};
  std::vector<Cut> cuts_;
  size_t first_waiting_ = 0;  // No earlier cut can be replayed again.
  bool has_declined_ = false;
  bool guessed_shapes_ = false;
  std::set<std::string> notes_;
};

}  // namespace untwist::internal
