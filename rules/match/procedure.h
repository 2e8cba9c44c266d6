// What all rules share: they offer nothing twice, and they keep a chain from growing as the square of its length.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "rules/language/build.h"

namespace untwist::internal {

// What one rule has offered. A key is a result, and then the values that it is computed from.
//
// In a chain a -> b -> c -> d -> e -> f, each result could be fused back to every earlier value. f gets a, the head,
// and the three nearest, which it meets first. One of those may be computed anyway, for another user.
class Offers {
 public:
  using Key = absl::InlinedVector<Id, 6>;

  explicit Offers(int most_near = 3) : most_near_(most_near) {}

  // The key for these classes in any of their layouts, since motion leads from one layout to the others.
  static Key OfFamilies(const TensorEGraph& egraph, absl::Span<const Id> classes) {
    Key key;
    for (const Id id : classes) key.push_back(egraph.data(id).root);
    return key;
  }

  bool IsOpen(const Key& key, bool from_head = true) {
    return !made_.contains(key) && (from_head || near_[key[0]] < most_near_);
  }

  // Records the offer, if it is open.
  bool Admit(const Key& key, bool from_head = true) {
    if (!IsOpen(key, from_head)) return false;
    if (!from_head) ++near_[key[0]];
    return made_.insert(key).second;
  }

 private:
  int most_near_;
  absl::flat_hash_set<Key> made_;
  absl::flat_hash_map<Id, int> near_;
};

// A rule that is no equation. `search` gets each class that changed, or lies at most `depth` steps above one.
inline Rule OnClasses(std::string name, int depth, void (*search)(const TensorEGraph&, Id, Offers&, Actions&)) {
  return {std::move(name), depth,
          [search, offers = std::make_shared<Offers>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                        Actions& actions) {
            for (const Id id : classes) search(egraph, id, *offers, actions);
          }};
}

// Likewise for the sites at those classes that stand for at most `most_span` operators of the input.
inline Rule OnSites(std::string name, int depth, int most_span,
                    void (*search)(const TensorEGraph&, const Site&, Offers&, Actions&)) {
  return {std::move(name), depth,
          [=, offers = std::make_shared<Offers>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                   Actions& actions) {
            for (const int index : egraph.SitesAt(classes)) {
              if (egraph.site(index).span <= most_span) search(egraph, egraph.site(index), *offers, actions);
            }
          }};
}

}  // namespace untwist::internal
