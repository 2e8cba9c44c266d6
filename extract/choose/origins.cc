#include "extract/choose/origins.h"

namespace untwist::internal {
namespace {

template <typename Key, typename T>
absl::Span<const T> ListAt(const absl::flat_hash_map<Key, std::vector<T>>& index, const Key& key) {
  const auto found = index.find(key);
  return found == index.end() ? absl::Span<const T>() : found->second;
}

}  // namespace

Origins::Origins(const Loaded& loaded) : loaded_(loaded) {
  const std::vector<Source::Value>& values = source().values;
  for (const Source::Use& use : source().uses) {
    uses_[KeyOf(use.term, use.operands)].push_back(&use);
    if (!use.results.empty() && use.results[0] >= 0) {
      producers_[egraph().data(values[use.results[0]].id).root].push_back(&use);
    }
  }
  for (const Source::Value& value : values) values_[egraph().Find(value.id)].push_back(&value);
  for (const Source::Rearrangement& node : source().rearrangements) {
    rearrangements_[egraph().Find(values[node.to].id)].push_back(&node);
  }
}

std::pair<Term, std::vector<Id>> Origins::KeyOf(Term term, absl::Span<const Id> children) const {
  std::pair<Term, std::vector<Id>> key = {term, {}};
  for (const Id child : children) key.second.push_back(egraph().Find(child));
  return key;
}

absl::Span<const Source::Use* const> Origins::UsesOf(Term term, absl::Span<const Id> children) const {
  return ListAt(uses_, KeyOf(term, children));
}

absl::Span<const Source::Use* const> Origins::ProducersOf(Id id) const {
  return ListAt(producers_, egraph().data(id).root);
}

absl::Span<const Source::Value* const> Origins::ValuesOf(Id id) const { return ListAt(values_, egraph().Find(id)); }

absl::Span<const Source::Rearrangement* const> Origins::RearrangementsInto(Id id) const {
  return ListAt(rearrangements_, egraph().Find(id));
}

}  // namespace untwist::internal
