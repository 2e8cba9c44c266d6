// How far inference believes what a graph declares of the values that it cannot derive.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/graph.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// A declared type and rank are believed. A declared size may be left over from the run that the exporter traced.
class Hints {
 public:
  // `graph` must outlive this.
  Hints(const Graph& graph, bool uses_sizes);

  // The type and the rank.
  Value OutlineOf(const std::string& name) const;

  // The results of an unknown operator, with the declared sizes where they cannot be stale. With an operand [N,S,4],
  // the 8 of [N,S,8] counts. Nothing of [N,7,8] does, since it was written by someone who did not know that S varies.
  Values ResultsOf(const Call& call);

  // Tells that the symbol `id` was made for this axis of the value `name`.
  void NoteSymbol(int id, const std::string& name, size_t axis);

  bool has_used_sizes() const { return has_used_sizes_; }

 private:
  const Declaration* Find(const std::string& name) const;
  bool IsOutputThatIsRead(const std::string& name);
  bool AllowsForOpenSizes(const Declaration& declaration, const Call& call) const;

  const Graph& graph_;
  bool uses_sizes_;
  bool has_used_sizes_ = false;
  absl::flat_hash_map<absl::string_view, const Declaration*> declarations_;
  absl::flat_hash_set<absl::string_view> outputs_;        // Those whose declarations are not in `value_info`.
  std::optional<absl::flat_hash_set<std::string>> read_;  // By nodes. It is found on first use.
  absl::flat_hash_map<int, const std::string*> names_;    // What declarations call the symbols that no input has.
};

}  // namespace untwist::internal
