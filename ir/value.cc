#include "ir/value.h"

#include <algorithm>

namespace untwist::internal {
namespace {

bool IsProduct(const Dim& dim) { return dim.constant() == 0 && dim.terms().size() == 1; }

}  // namespace

void Facts::AssumePositive(const Dim& dim) {
  if (dim.is_constant() || dim.is_unknown()) return;
  positive_.insert(dim);
  if (!IsProduct(dim)) return;
  for (const Dim::AtomPtr& atom : dim.terms()[0].atoms) {
    if (atom->lowest >= 0) positive_.insert(Dim::Of({1, {atom}}));
  }
}

bool Facts::IsPositive(const Dim& dim) const {
  if (dim.is_constant()) return dim.constant() > 0;
  if (dim.Lowest() > 0 || positive_.contains(dim)) return true;
  // A sum of terms, none negative, is positive if one of them is.
  bool positive = false;
  for (const Dim::Term& term : dim.terms()) {
    if (Dim::Of(term).Lowest() < 0) return false;
    positive |= std::all_of(term.atoms.begin(), term.atoms.end(), [&](const Dim::AtomPtr& atom) {
      return atom->lowest > 0 || positive_.contains(Dim::Of({1, {atom}}));
    });
  }
  return positive && dim.constant() >= 0;
}

}  // namespace untwist::internal
