// Follows the indices of a tensor through Views and signatures, so that a matcher need not care about layouts.
//
// A buffer is row-major over a list of indices, as in einsum. A View reorders that list, and an operator hands each
// index to the operands that have its axis. Either may first cut an index into two.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "rules/match/procedure.h"

namespace untwist::internal {

// Outermost first.
using Indices = std::vector<int>;

struct Indexed {
  Id id = egraph::kNoId;
  Indices indices;
};

// Those of `a` that `b` has, those that it lacks, and the lists one after another. All must be leaves.
Indices Among(Indices a, const Indices& b);
Indices Without(Indices a, const Indices& b);
Indices Joined(const std::vector<Indices>& lists);

// The indices of one match. To try an alternative, copy it.
class IndexSpace {
 public:
  struct Step;

  explicit IndexSpace(const TensorEGraph& egraph) : egraph_(&egraph) {}

  // The same list in indices that are not cut. One that may be broadcast at run time is named by the one that it meets.
  Indices Leaves(const Indices& indices) const;
  Dim SizeOf(const Indices& indices) const { return Product(SizesOf(indices)); }

  // The indices of each dimension, if the buffer is read in `shape`.
  std::optional<std::vector<Indices>> Cut(const Indices& indices, const Shape& shape);
  // `x` as another member of its family.
  std::optional<Indexed> Viewed(const Indexed& x, Id member);
  // Whether the two hold the same element at the same indices.
  bool AreSame(const Indexed& a, const Indexed& b);

  // The site on new indices. An axis that its result lacks has the size that it has on the port `anchor`.
  static std::optional<Step> Start(const TensorEGraph& egraph, const Site& site, int anchor = 0);
  // The sites of the operators in `names` that give `x` in any layout, oldest first.
  std::vector<Step> Sources(const Indexed& x, absl::string_view names) const;

  // The rest is for the action of a rule.

  // `x` with one dimension for each leaf of `order`, which has all of its own. It is 1 where `x` lacks the index.
  Shaped Spread(TensorEGraph& egraph, const Indexed& x, const Indices& order) const;
  // A value that is spread over `groups`, with one dimension for each. It is expanded along the indices that it lacks,
  // but for a whole group among the first `optional`.
  Shaped Grouped(Builder& add, Shaped spread, const std::vector<Indices>& groups, size_t optional = 0) const;
  Shaped Arranged(TensorEGraph& egraph, Builder& add, const Indexed& x, const std::vector<Indices>& groups) const {
    return Grouped(add, Spread(egraph, x, Joined(groups)), groups);
  }

 private:
  struct Index {
    Dim size;
    Indices parts;
    int meets = -1;  // The index that it is broadcast to, if the two sizes are not proved equal.
    bool is_whole = false;
  };

  int Add(Index index);
  Indices Pieces(const Indices& indices) const;
  Shape SizesOf(const Indices& indices) const;
  std::optional<Step> Open(const Site& site, const Indexed& result, int anchor) &&;

  const TensorEGraph* egraph_;
  std::vector<Index> indices_;
};

// A site, with the indices of its ports.
struct IndexSpace::Step {
  IndexSpace space;
  const Operation* operation;
  Indexed result;
  std::vector<Indexed> operands;
  Indices acted_on;  // The axes that are summed, normalized, joined or sliced.
};

// A rule that looks at every site of the operators in `names` in each iteration, since a match modulo layouts may
// change at any depth. It does so only while `applies`.
Rule OnEverySite(std::string name, absl::string_view names, bool (*applies)(const TensorEGraph&),
                 void (*search)(const TensorEGraph&, const Site&, Offers&, Actions&));

// Whether the target asks for the operator, and the opset has it.
bool IsWanted(const TensorEGraph& egraph, const std::string& name);

}  // namespace untwist::internal
