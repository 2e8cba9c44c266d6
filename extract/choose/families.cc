#include "extract/choose/families.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;

// Ranks families so that as many producers as possible read only earlier ones. A family is ranked once all its
// producers are ready. On a cycle, the oldest family that has some ready is ranked without the others.
class Ranking {
 public:
  explicit Ranking(size_t families) : readers_(families), waiting_(families), ranks_(families, -1) {}

  void AddProducer(int family, Id age, const std::vector<int>& reads) {
    for (const int read : reads) readers_[read].push_back(static_cast<int>(producers_.size()));
    producers_.push_back({family, age, static_cast<int>(reads.size())});
    ++waiting_[family];
  }

  // -1 for a family that nothing can produce.
  std::vector<int> Rank() && {
    for (const Waiter& producer : producers_) {
      if (producer.unranked == 0) MarkReady(producer);
    }
    int next = 0;
    while (!ready_.empty()) {
      const int family = std::get<2>(ready_.top());
      ready_.pop();
      if (ranks_[family] >= 0) continue;
      ranks_[family] = next++;
      for (const int reader : readers_[family]) {
        if (--producers_[reader].unranked == 0) MarkReady(producers_[reader]);
      }
    }
    return std::move(ranks_);
  }

 private:
  struct Waiter {
    int family;
    Id age;
    int unranked;
  };
  using Entry = std::tuple<bool, Id, int>;  // Whether producers are still waiting, the age, the family.

  void MarkReady(const Waiter& producer) {
    ready_.emplace(--waiting_[producer.family] > 0, producer.age, producer.family);
  }

  std::vector<Waiter> producers_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> waiting_;
  std::vector<int> ranks_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready_;
};

}  // namespace

absl::InlinedVector<Id, 4> Distinct(const std::vector<Id>& ids) {
  absl::InlinedVector<Id, 4> distinct;
  absl::flat_hash_set<Id> seen;
  for (const Id id : ids) {
    if (ids.size() <= 4 ? std::ranges::count(distinct, id) == 0 : seen.insert(id).second) distinct.push_back(id);
  }
  return distinct;
}

Families::Families(const Origins& origins, const CostModel& costs)
    : origins_(origins),
      costs_(costs),
      required_(origins.loaded().Required()),
      is_always_stored_(origins.egraph().id_count()) {
  GroupTuples();
  for (const Id id : required_) Discover(id);
  for (int index = 0; index < std::ssize(families_); ++index) Collect(index);
  Order();
}

Id Families::RootOf(Id id) const {
  const ClassData& data = origins_.egraph().data(id);
  return data.tuple != nullptr ? tuple_roots_.at(origins_.egraph().Find(id)) : data.root;
}

void Families::GroupTuples() {
  const TensorEGraph& egraph = origins_.egraph();
  absl::flat_hash_map<std::vector<Id>, Id> by_results;
  for (const Id id : egraph.Classes()) {
    const Operation* tuple = egraph.data(id).tuple;
    if (tuple == nullptr) continue;
    std::vector<Id> results = {tuple->signature ? egraph::kNoId : id};
    for (uint32_t i = 0; i < tuple->results(); ++i) {
      results.push_back(egraph.data(*egraph.Lookup({Kind::kResult, i}, {id})).root);
    }
    const Id root = by_results.try_emplace(std::move(results), egraph.data(id).root).first->second;
    tuple_roots_[id] = root;
    tuples_[root].push_back(id);
  }
}

std::optional<Term> Families::StoredForm(Id id) const {
  const TensorEGraph& egraph = origins_.egraph();
  if (!egraph.data(id).constant) return std::nullopt;
  for (const ENode node : egraph.Nodes(id)) {
    if (node.op.kind == Kind::kConstant && !egraph.tables().constants.HasFailed(node.op.index)) return node.op;
  }
  return std::nullopt;
}

bool Families::IsAlwaysStored(Id id) const {
  const TensorEGraph& egraph = origins_.egraph();
  std::optional<bool>& known = is_always_stored_[id];
  if (known) return *known;
  const bool is_tiny = egraph.IsSmallConstant(id) && costs_.OfStoring(static_cast<double>(egraph.data(id).bytes())) <=
                                                         std::min(costs_.reshape, costs_.node);
  const std::optional<Term> stored = is_tiny ? StoredForm(id) : std::nullopt;
  return known.emplace(stored && egraph.tables().constants.Read(stored->index).ok());
}

int Families::Discover(Id id) {
  if (IsAlwaysStored(id)) return -1;
  const Id root = RootOf(id);
  const auto [found, is_new] = indices_.try_emplace(root, families_.size());
  if (is_new) {
    families_.push_back({root});
    first_seen_.push_back(id);
  }
  return found->second;
}

void Families::Collect(int index) {
  const TensorEGraph& egraph = origins_.egraph();
  Family family = {families_[index].root};
  const Id first = first_seen_[index];
  family.members = egraph.data(first).tuple != nullptr ? tuples_.at(family.root) : egraph.Family(first);
  for (const Id member : family.members) {
    for (const ENode node : egraph.Nodes(member)) Consider(node, family);
  }
  absl::flat_hash_set<Id> produced;
  for (const Producer& producer : family.producers) {
    const bool computes = producer.term.kind == Kind::kOperation || producer.term.kind == Kind::kResult;
    if (producer.is_original && computes) produced.insert(producer.eclass);
  }
  family.slots = std::max(1, static_cast<int>(produced.size()));

  // Independent draws are as good in one layout as in any other. There is one slot, so all users see the same draw.
  if (family.producers.size() == 1 && family.producers[0].term.kind == Kind::kOperation) {
    const Producer draw = family.producers[0];
    const Operation& operation = egraph.tables().operations[draw.term.index];
    const bool is_draw = operation.distinct && operation.signature && draw.children.empty();
    for (const Id member : family.members) {
      if (is_draw && member != draw.eclass) family.producers.push_back({draw.term, {}, member, false});
    }
  }
  std::stable_partition(family.producers.begin(), family.producers.end(), std::mem_fn(&Producer::is_original));
  for (Producer& producer : family.producers) {
    for (const Id child : producer.children) {
      if (const int read = Discover(child); read >= 0) producer.reads.push_back(read);
    }
  }
  families_[index] = std::move(family);
}

void Families::Consider(const ENode& node, Family& family) const {
  const TensorEGraph& egraph = origins_.egraph();
  const bool is_own = std::ranges::any_of(node.children, [&](Id child) { return RootOf(child) == family.root; });
  if (is_own && node.op.kind == Kind::kView) return;
  bool is_original = true;
  if (node.op.kind == Kind::kConstant) {
    if (StoredForm(node.eclass) != node.op) return;
    is_original = std::ranges::any_of(origins_.ValuesOf(node.eclass), &Source::Value::is_stored);
  } else if (node.op.kind == Kind::kOperation) {
    is_original = !origins_.UsesOf(node.op, node.children).empty();
  } else if (node.op.kind == Kind::kResult) {
    const ENode tuple = *egraph.Nodes(node.children[0]).begin();
    is_original = !origins_.UsesOf(tuple.op, tuple.children).empty();
  }
  (is_own ? family.cyclic : family.producers)
      .push_back({node.op, {node.children.begin(), node.children.end()}, node.eclass, is_original});
}

void Families::Order() {
  Ranking ranking(families_.size());
  for (int index = 0; index < std::ssize(families_); ++index) {
    for (const Producer& producer : families_[index].producers) {
      ranking.AddProducer(index, families_[index].root, producer.reads);
    }
  }
  std::vector<int> ranks = std::move(ranking).Rank();
  int last = static_cast<int>(std::ranges::count_if(ranks, [](int rank) { return rank >= 0; })) - 1;
  for (int index = 0; index < std::ssize(families_); ++index) {
    if (ranks[index] >= 0) continue;
    ranks[index] = ++last;
    families_[index].producers.clear();
  }
  std::vector<Family> ordered(families_.size());
  for (int index = 0; index < std::ssize(families_); ++index) {
    Family& family = families_[index];
    for (Producer& producer : family.cyclic) producer.reads = {ranks[index]};
    for (Producer& producer : std::exchange(family.producers, {})) {
      std::vector<int>& reads = producer.reads;
      for (int& read : reads) read = ranks[read];
      std::ranges::sort(reads);
      reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
      (!reads.empty() && reads.back() > ranks[index] ? family.cyclic : family.producers).push_back(std::move(producer));
    }
    ordered[ranks[index]] = std::move(families_[index]);
  }
  families_ = std::move(ordered);
  for (int index = 0; index < std::ssize(families_); ++index) indices_[families_[index].root] = index;
}

}  // namespace untwist::internal
