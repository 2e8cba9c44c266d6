// Cut points: nodes that the evaluator cannot compute. Both graphs must put the same values into them, and get the same
// made-up values out.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "frontend/verify/inputs.h"
#include "frontend/verify/sizes.h"
#include "ir/ops/op.h"
#include "ir/run.h"

namespace untwist::internal {

// What the operator's row says of the results of a node, given its operands. Nothing if there is no row.
absl::StatusOr<Values> InferResults(const RunningNode& running);

// Serves one run of the first graph, and then one of the second.
class CutPoints {
 public:
  // The arguments must outlive this. `symbolic` is the inference of the first graph with its sizes open. If `doubts`, a
  // declared size that this does not confirm gives way to an open size of the node's first operand.
  CutPoints(const Sized& first, const Inference& symbolic, const Model& second, std::optional<double> tolerance,
            bool doubts, Sampler& sampler);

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

  // The first operator for which the type or shape of a result was guessed, or nothing.
  const std::string& guessed() const { return guessed_; }

  // Whether a declared size gave way.
  bool has_doubted() const { return has_doubted_; }

  // Whether what went into the cut points of `other`, another run of the first graph, is far from what went into ours.
  bool IsFarFrom(const CutPoints& other) const;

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
  const Declaration* DeclarationOf(const Graph& graph, const std::string& name);
  bool MayBeStale(const RunningNode& running, const std::string& output, size_t axis) const;
  double ToleranceOf(const Datum& want, const Datum& got) const;
  Value Guess(const RunningNode& running, const std::string& output, Value known);
  absl::StatusOr<Tensors> MakeUp(const RunningNode& running);
  absl::StatusOr<Tensors> Repeated(const RunningNode& running, int side);
  absl::Status CompareInputs(const Cut& cut, const RunningNode& running) const;

  const Sized& first_;
  const Model& second_;
  const Inference& symbolic_;
  std::optional<double> tolerance_;
  bool doubts_;
  Sampler& sampler_;
  std::set<std::pair<std::string, Ints>> draws_[2];  // The names and shapes of each graph's unseeded draws.
  double repeated_value_;
  int repeated_draws_[2] = {};
  std::vector<Cut> cuts_;
  size_t first_waiting_ = 0;  // No earlier cut can be replayed again.
  bool has_declined_ = false;
  bool has_doubted_ = false;
  std::string guessed_;
  absl::flat_hash_map<const Graph*, absl::flat_hash_map<absl::string_view, const Declaration*>> declarations_;
  std::set<std::string> notes_;
};

}  // namespace untwist::internal
