// Which hazards a result would bring in. One that the input has at the same place is not brought in.
#pragma once

#include <optional>

#include "absl/container/flat_hash_map.h"
#include "extract/target/runtime.h"
#include "extract/target/target.h"
#include "rules/language/load.h"

namespace untwist::internal {

// What the extractor pays for a hazard where it may have no other way. It is far below the price of a breach.
inline constexpr double kPriceOfHazard = 1e11;

class HazardFinder {
 public:
  // `loaded` must outlive this.
  explicit HazardFinder(const Loaded& loaded);

  Hazards Of(const Newcomer& newcomer) const;

  // Of `form`, which the input lacks, as a spelling of the operation.
  Hazards OfForm(const Newcomer& newcomer, const Spelling& form) const;

  // Of a View that gives the class.
  Hazards OfView(Id id, const Layout& layout) const;

  // Of a tensor that holds the class.
  Hazards OfShape(Id id, const Shape& shape) const;

  // The size of the first axis, if all the input's tensors of this family start with that of the graph's first input.
  std::optional<Dim> BatchOf(Id id) const;

 private:
  // What the input's tensors of one family have.
  struct Precedent {
    size_t rank = 0;  // The highest, without axes of size 1.
    bool has_batch = true;

    // Of the products and Convs that read them with a weight.
    bool meets_weight = false;
    bool has_stacked_rows = false;
    bool meets_matmul = false;
    bool meets_gemm = false;
  };

  Precedent PrecedentOf(Id id) const;

  // The highest rank that a tensor of the class may have without a hazard.
  size_t HighestRank(Id id) const;

  const TensorEGraph& egraph_;
  std::optional<Dim> batch_;
  absl::flat_hash_map<Id, Precedent> precedents_;  // By root.
};

}  // namespace untwist::internal
