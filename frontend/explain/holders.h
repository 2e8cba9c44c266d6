// Follows a Transpose up and down a graph, through every operator of which the e-graph has a variant that lets it pass.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "frontend/driver/optimize.h"
#include "frontend/explain/explanation.h"
#include "frontend/explain/wiring.h"
#include "rules/language/load.h"

namespace untwist::internal {

class HolderSearch {
 public:
  // The arguments must outlive this. In a body, the inputs and outputs are that body's.
  HolderSearch(const Search& search, const Wiring& wiring, int max_layouts);

  // What keeps the operand of `transpose` from being made in the layout of its result, nearest first.
  std::vector<Holder> OfOperand(const Source::Rearrangement& transpose) const;

  // What keeps its result from being read in the layout of its operand.
  std::vector<Holder> OfResult(const Source::Rearrangement& transpose) const;

 private:
  // The graph has a tensor as the class `has`, and would have it as `wants`.
  struct Change {
    Id has;
    Id wants;
  };

  Id ClassOf(int value) const { return egraph_.Find(source_.values[value].id); }
  std::vector<Id> PortsOf(const Source::Use& use) const;
  std::optional<Layout> LayoutOf(Change change) const;

  std::vector<Holder> Spread(Change first) const;
  std::optional<std::vector<Change>> CheapestVariant(const Source::Use& use, Change change) const;
  std::optional<std::vector<Change>> ChangesFor(const Source::Use& use, const std::vector<Id>& variant) const;
  Holder Interface(Holder::Kind kind, const Source::Value& value, Change change) const;
  Holder Refusal(const Source::Use& use, Change change) const;
  std::optional<std::string> LimitOn(const Source::Use& use, int port, Change change) const;

  const Search& search_;
  const Wiring& wiring_;
  const TensorEGraph& egraph_;
  const Source& source_;
  bool saturated_;
  int max_layouts_;
  bool is_body_;
  absl::flat_hash_map<Id, std::vector<const Source::Use*>> uses_;  // Those that read or write the class.
  absl::flat_hash_map<Id, const Source::Value*> inputs_;
  absl::flat_hash_map<Id, const Source::Value*> outputs_;
  absl::flat_hash_set<Id> present_;
};

}  // namespace untwist::internal
