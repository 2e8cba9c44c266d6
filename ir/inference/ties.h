// The symbols of a graph's inputs, and which of them are one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Runtimes let two axes of one name differ, so each open axis starts with a symbol of its own. Two become one where
// they share a name and also meet: in an elementwise operator, as batch or contracted axes of a product, or as axes
// that a Concat does not join. With a, a' and a" of one name, and b and b' of another:
//
//   2*a+c meets 2*a'+c              a = a'
//   a*b meets a'*b'                 a = a' and b = b', for if either name is true, both are
//   broadcast(a,a') meets a"        a" = broadcast(a,a'), which an Expand gives and which says nothing of a and a'
class Ties {
 public:
  explicit Ties(const std::vector<Declaration>& inputs);

  // The symbols have the ids below this.
  int symbols() const { return static_cast<int>(symbols_.size()); }

  // How many symbols have been replaced.
  int count() const { return count_; }

  // As it was before any tie.
  const Value& input(size_t index) const { return inputs_[index]; }

  // Ties the axes that meet in `call`, which must be of a known operator that always runs. All ties so far must be
  // applied to its operands.
  void Learn(const Call& call);

  // Puts one symbol for all that are tied.
  void Apply(Value& value);

 private:
  struct Symbol {
    Dim dim;
    std::string name;          // Empty if it has none.
    int parent;                // In a union-find forest.
    std::optional<Dim> value;  // Of a root that is tied to a broadcast of others.
  };

  int Root(int id);
  bool IsFree(const Dim::Atom& atom);
  void TieFactors(const Dim& a, const Dim& b);
  void TieToBroadcast(const Dim& single, const Dim& broadcast);
  Dim Applied(const Dim& dim);
  Dim Applied(const Dim::AtomPtr& atom);

  Values inputs_;
  std::vector<Symbol> symbols_;
  int count_ = 0;
  int possible_ = 0;  // What `count_` is once all symbols of each name are one.
};

}  // namespace untwist::internal
