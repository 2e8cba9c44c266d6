// Which values of a result are which of its input, in whatever layout and shape. The e-graph of each round tells that
// of its own two graphs, and this joins what they tell.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frontend/driver/optimize.h"
#include "frontend/explain/makers.h"

namespace untwist::internal {

class Lineage {
 public:
  // For each value of a graph, a number that it shares with the rest of its family.
  using Families = absl::flat_hash_map<std::string, int>;

  explicit Lineage(const Model& input);

  // Takes the searches in their order. One whose result is dropped does no harm.
  void Note(const Search& search, const Makers& makers);

  // `before` is a graph of the input, and `after` what became of it.
  std::pair<Families, Families> FamiliesOf(const Graph& before, const Graph& after);

  // The rule that gave the family a new operator, and the one that found it twice in the input. Empty if none did.
  const std::string& MakerOf(int family) const { return entries_[family].maker; }
  const std::string& JoinerOf(int family) const { return entries_[family].joiner; }

 private:
  struct Entry {
    int parent;
    std::string maker;
    std::string joiner;
  };

  // The main graph or a body, through all rounds.
  struct Scope {
    Families given;
    Families latest;

    // The nodes of the last result, with only their operators and new names.
    std::vector<Node> emitted;
  };

  int NewFamily();
  int Find(int family);
  void Join(int a, int b);
  int FamilyOf(const std::string& name, Families& families);
  static void FollowRenaming(const Graph& graph, Scope& scope);

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, Scope> scopes_;  // By KeyOf.
};

}  // namespace untwist::internal
