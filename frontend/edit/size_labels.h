// The names under which open sizes are declared.
#pragma once

#include <limits>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/infer_scopes.h"

namespace untwist::internal {

// Runtimes take two sizes of one name to be equal, so each name goes to one size only. That is the model's own name for
// it, if no earlier size has that; or an expression such as "past+2*seq"; or the place where it first appears, such as
// "mask.1" for axis 1 of the value "mask".
class SizeLabels {
 public:
  // `scope` is of the main graph of `model`.
  SizeLabels(const Model& model, const InferredScope& scope);

  // The type and shape of `value`, which has none if it is no tensor or sequence of a known type. A size stays without
  // a name if it holds a symbol from `first_varying` on.
  Declaration Declare(const std::string& name, const Value& value, int first_varying = kNoneVaries);

  static constexpr int kNoneVaries = std::numeric_limits<int>::max();

 private:
  void TakeNames(const Graph& graph, const InferredScope* scope);
  void Offer(const Declaration& declaration, const InferredScope* scope, bool is_interface);
  const std::string& LabelOf(const Dim& dim, const std::string& place);
  const std::string& Assign(const Dim& dim, const std::string& wish);
  std::string Spelled(const Dim& dim);
  std::string Spelled(const Dim::AtomPtr& atom);

  absl::flat_hash_map<Dim, std::string> labels_;
  absl::flat_hash_set<std::string> taken_;
};

}  // namespace untwist::internal
