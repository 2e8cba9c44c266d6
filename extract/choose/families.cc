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

Families::Families(const Origins& origins, const CostModel& costs)
    : origins_(origins), costs_(costs), required_(origins.loaded().Required()) {
  GroupTuples();
  for (const Id id : required_) Discover(id);
  for (int index = 0; index < std::ssize(families_); ++index) Collect(index);
  Order();
  MarkNeeded();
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
  return egraph.IsSmallConstant(id) &&
         costs_.OfStoring(static_cast<double>(egraph.data(id).bytes())) <= costs_.reshape && StoredForm(id);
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
  const Members members = egraph.data(first).tuple != nullptr ? tuples_.at(family.root) : egraph.Family(first);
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
    const bool is_draw = operation.distinct && operation.signature && draw.children.empty();
    for (const Id member : members) {
      if (is_draw && member != draw.eclass) family.producers.push_back({draw.term, {}, member, false});
    }
  }
  std::stable_partition(family.producers.begin(), family.producers.end(), std::mem_fn(&Producer::is_original));
  for (const Producer& producer : family.producers) {
    for (const Id child : producer.children) Discover(child);
  }
  families_[index] = std::move(family);
}

void Families::Consider(const ENode& node, Family& family) const {
  const TensorEGraph& egraph = origins_.egraph();
  if (std::ranges::any_of(node.children, [&](Id child) { return RootOf(child) == family.root; })) return;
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

std::vector<int> Families::ReadsOf(const Producer& producer) const {
  std::vector<int> reads;
  for (const Id child : producer.children) {
    if (!IsAlwaysStored(child)) reads.push_back(IndexOf(child));
  }
  return reads;
}

void Families::Order() {
  Ranking ranking(families_.size());
  for (int index = 0; index < std::ssize(families_); ++index) {
    for (const Producer& producer : families_[index].producers) {
      ranking.AddProducer(index, families_[index].root, ReadsOf(producer));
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
      return std::ranges::any_of(ReadsOf(producer), [&](int read) { return ranks[read] > ranks[index]; });
    });
    ordered[ranks[index]] = std::move(families_[index]);
  }
  families_ = std::move(ordered);
  for (int index = 0; index < std::ssize(families_); ++index) indices_[families_[index].root] = index;
}

// A family needs what all its producers need. Need is transitive, so the latest few of those say nearly all.
void Families::MarkNeeded() {
  constexpr size_t kLatest = 24;
  std::vector<std::vector<int>> needs(families_.size());
  for (size_t index = 0; index < families_.size(); ++index) {
    std::vector<int> last_reads = {-1};
    for (const Producer& producer : families_[index].producers) {
      std::vector<int> own = ReadsOf(producer);
      if (own == last_reads) continue;
      last_reads = own;
      for (const int read : last_reads) own.insert(own.end(), needs[read].begin(), needs[read].end());
      std::ranges::sort(own);
      own.erase(std::unique(own.begin(), own.end()), own.end());
      if (&producer == &families_[index].producers.front()) needs[index] = own;
      std::erase_if(needs[index], [&](int need) { return !std::ranges::binary_search(own, need); });
    }
    // What the family reads directly stays, however much that is.
    const auto is_near = [&](int need) { return std::ranges::binary_search(last_reads, need); };
    std::ranges::sort(last_reads);
    if (needs[index].size() <= kLatest) continue;
    const int earliest = needs[index].end()[-static_cast<int>(kLatest)];
    std::erase_if(needs[index], [&](int need) { return need < earliest && !is_near(need); });
  }
  for (const Id id : required_) {
    if (!IsAlwaysStored(id)) families_[IndexOf(id)].is_needed = true;
  }
  for (size_t index = families_.size(); index-- > 0;) {
    for (const int need : needs[index]) families_[need].is_needed |= families_[index].is_needed;
  }
}

}  // namespace untwist::internal
