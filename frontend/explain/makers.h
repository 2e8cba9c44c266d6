// Which rules led to the steps of a plan.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frontend/driver/optimize.h"
#include "frontend/explain/provenance.h"

namespace untwist::internal {

class Makers {
 public:
  // `provenance` watched `search`, which must outlive this.
  Makers(const Search& search, const Provenance& provenance);

  // The rule that made the step, and if that only moved it, the rules that made what was moved. None if the input had
  // it.
  std::vector<std::string> Of(const Plan::Step& step) const;

  // The rules that showed another tensor of the input to be in the family of the class.
  std::vector<std::string> JoinersOf(Id id) const;

 private:
  const std::string* MakerOf(Term term, absl::Span<const Id> children) const;

  const TensorEGraph& egraph_;
  const Origins& origins_;
  const Plan& plan_;
  absl::flat_hash_map<Provenance::Key, std::string> makers_;
  absl::flat_hash_map<Id, std::vector<std::string>> joiners_;
};

}  // namespace untwist::internal
