#include "extract/families.h"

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

Families::Families(const Origins& origins, const CostModel& costs) : origins_(origins), costs_(costs) {
  const Source& source = origins.source();
  for (const int root : source.roots) required_.push_back(origins.egraph().Find(source.values[root].id));
  for (const Id effect : source.effects) required_.push_back(origins.egraph().Find(effect));
  for (const Id id : required_) Discover(id);
  for (int index = 0; index < std::ssize(families_); ++index) Collect(index);
  Order();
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
  return egraph.IsSmallConstant(id) &&
         costs_.OfStoring(static_cast<double>(egraph.data(id).bytes())) <= costs_.reshape && StoredForm(id);
}

int Families::Discover(Id id) {
  if (IsAlwaysStored(id)) return -1;
  const Id root = origins_.egraph().data(id).root;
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
  const std::vector<Id> members = egraph.Family(first_seen_[index]);
  for (const Id member : members) {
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
    for (const Id member :
         operation.distinct&& operation.signature&& draw.children.empty() ? members : std::vector<Id>()) {
      if (member != draw.eclass) family.producers.push_back({draw.term, {}, member, false});
    }
  }
  std::ranges::stable_partition(family.producers, &Producer::is_original);
  for (const Producer& producer : family.producers) {
    for (const Id child : producer.children) Discover(child);
  }
  families_[index] = std::move(family);
}

void Families::Consider(const ENode& node, Family& family) const {
  const TensorEGraph& egraph = origins_.egraph();
  if (std::ranges::any_of(node.children, [&](Id child) { return egraph.data(child).root == family.root; })) return;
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
  family.producers.push_back({node.op, {node.children.begin(), node.children.end()}, node.eclass, is_original});
}

void Families::Order() {
  const auto reads_of = [&](const Producer& producer) {
    std::vector<int> reads;
    for (const Id child : producer.children) {
      if (!IsAlwaysStored(child)) reads.push_back(IndexOf(child));
    }
    return reads;
  };
  Ranking ranking(families_.size());
  for (int index = 0; index < std::ssize(families_); ++index) {
    for (const Producer& producer : families_[index].producers) {
      ranking.AddProducer(index, families_[index].root, reads_of(producer));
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
    std::erase_if(families_[index].producers, [&](const Producer& producer) {
      return std::ranges::any_of(reads_of(producer), [&](int read) { return ranks[read] > ranks[index]; });
    });
    ordered[ranks[index]] = std::move(families_[index]);
  }
  families_ = std::move(ordered);
  for (int index = 0; index < std::ssize(families_); ++index) indices_[families_[index].root] = index;
}

}  // namespace untwist::internal
