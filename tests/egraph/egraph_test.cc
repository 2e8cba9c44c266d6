#include "egraph/egraph.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/egraph/arithmetic.h"

namespace untwist::egraph {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

template <typename Range>
std::vector<Id> ClassesOf(const Range& nodes) {
  std::vector<Id> classes;
  for (const auto& node : nodes) classes.push_back(node.eclass);
  return classes;
}

TEST(EGraph, AddsEachNodeOnce) {
  Plain egraph;
  EXPECT_EQ(egraph.Add(Unknown(0), {}), 0);
  EXPECT_EQ(egraph.Add(Unknown(1), {}), 1);
  EXPECT_EQ(egraph.Add(kPlus, {0, 1}), 2);
  EXPECT_EQ(egraph.Add(kPlus, {0, 1}), 2);
  EXPECT_EQ(egraph.Lookup(kPlus, {0, 1}), 2);
  EXPECT_EQ(egraph.Lookup(kPlus, {1, 0}), std::nullopt);
  EXPECT_EQ(egraph.node_count(), 3);
}

TEST(EGraph, ReportsWhatChanged) {
  Plain egraph;
  const Id x = egraph.Add(Unknown(0), {});
  const Id y = egraph.Add(Unknown(1), {});
  const Id sum = egraph.Add(kPlus, {x, y});
  const Id above = egraph.Add(kF, {sum});
  EXPECT_THAT(egraph.TakeChanged(), ElementsAre(x, y, sum, above));
  EXPECT_THAT(egraph.TakeChanged(), IsEmpty());
  EXPECT_TRUE(egraph.Union(x, y));
  EXPECT_FALSE(egraph.Union(y, x));
  egraph.Rebuild();
  EXPECT_THAT(egraph.TakeChanged(), ElementsAre(egraph.Find(x), sum));
  EXPECT_THAT(ClassesOf(egraph.Parents(y)), ElementsAre(sum));
}

TEST(EGraph, FoldsConstantsAsNodesAreAddedAndAfterUnions) {
  Folded egraph;
  const Id five = egraph.Add(kPlus, {egraph.Add(Number(2), {}), egraph.Add(Number(3), {})});
  EXPECT_EQ(egraph.Lookup(Number(5), {}), five);

  const Id x = egraph.Add(Unknown(0), {});
  const Id term = egraph.Add(kPlus, {egraph.Add(kTimes, {x, x}), five});
  const Id of_term = egraph.Add(kF, {term});
  const Id of_thirty = egraph.Add(kF, {egraph.Add(Number(30), {})});
  egraph.Union(x, five);
  egraph.Rebuild();
  EXPECT_EQ(egraph.data(term), 30);
  EXPECT_EQ(egraph.Find(of_term), egraph.Find(of_thirty));
}

TEST(EGraph, FoldsADeepChainWithoutRecursion) {
  constexpr int kDepth = 20'000;
  Folded egraph;
  const Id x = egraph.Add(Unknown(0), {});
  const Id one = egraph.Add(Number(1), {});
  Id term = x;
  for (int i = 0; i < kDepth; ++i) term = egraph.Add(kPlus, {term, one});
  egraph.Union(x, one);
  egraph.Rebuild();
  EXPECT_EQ(egraph.Lookup(Number(kDepth + 1), {}), egraph.Find(term));
}

TEST(EGraph, WideNodesMergeWhenTheirLastChildDoes) {
  constexpr int kWidth = 10'000;
  Plain egraph;
  const Id hub = egraph.Add(Unknown(-1), {});
  std::vector<Id> leaves(kWidth);
  for (int i = 0; i < kWidth; ++i) leaves[i] = egraph.Add(Unknown(i), {});
  const Id varied = egraph.Add(kF, leaves);
  const Id uniform = egraph.Add(kF, std::vector<Id>(kWidth, hub));
  for (const Id leaf : leaves) {
    ASSERT_NE(egraph.Find(varied), egraph.Find(uniform));
    egraph.Union(leaf, hub);
    egraph.Rebuild();
  }
  EXPECT_EQ(egraph.Find(varied), egraph.Find(uniform));
  EXPECT_THAT(ClassesOf(egraph.Parents(hub)), ElementsAre(egraph.Find(varied)));
}

// The size of a class's smallest term.
struct Smallest {
  using Data = int64_t;

  Data Make(const EGraph<Token, Smallest>& egraph, const Token& /*op*/, absl::Span<const Id> children, Id /*id*/) {
    Data size = 1;
    for (const Id child : children) size += egraph.data(child);
    return size;
  }

  Merged Merge(Data& into, Data from) {
    const Merged merged{from < into, into < from};
    into = std::min(into, from);
    return merged;
  }
};

// An operator's kind, and its children.
using NaiveTerm = std::pair<char, std::vector<Id>>;

// Congruence closure by comparing all terms until nothing changes.
struct NaiveClosure {
  std::vector<NaiveTerm> terms;
  std::vector<Id> labels;  // By term.

  void Union(Id a, Id b) { std::replace(labels.begin(), labels.end(), Id{labels[a]}, Id{labels[b]}); }

  NaiveTerm Labelled(NaiveTerm term) const {
    for (Id& child : term.second) child = labels[child];
    return term;
  }

  void Close() {
    for (std::vector<Id> before; before != labels;) {
      before = labels;
      std::map<NaiveTerm, Id> first;
      for (Id i = 0; i < terms.size(); ++i) Union(i, first.emplace(Labelled(terms[i]), i).first->second);
    }
  }

  // By label.
  std::vector<int64_t> SmallestSizes() const {
    std::vector<int64_t> sizes(terms.size(), int64_t{1} << 55);
    for (std::vector<int64_t> before; before != sizes;) {
      before = sizes;
      for (Id i = 0; i < terms.size(); ++i) {
        int64_t size = 1;
        for (const Id child : terms[i].second) size += sizes[labels[child]];
        sizes[labels[i]] = std::min(sizes[labels[i]], size);
      }
    }
    return sizes;
  }
};

template <typename Range>
std::multiset<NaiveTerm> TermsOf(const Range& nodes) {
  std::multiset<NaiveTerm> terms;
  for (const auto& node : nodes) terms.insert({node.op.kind, {node.children.begin(), node.children.end()}});
  return terms;
}

// `ids` has the class of each naive term.
void ExpectAgreement(const EGraph<Token, Smallest>& egraph, const NaiveClosure& naive, const std::vector<Id>& ids) {
  const std::vector<int64_t> sizes = naive.SmallestSizes();
  std::map<NaiveTerm, Id> classes;
  for (Id i = 0; i < ids.size(); ++i) {
    ASSERT_EQ(egraph.Find(ids[i]), egraph.Find(ids[naive.labels[i]]));
    ASSERT_EQ(egraph.data(ids[i]), sizes[naive.labels[i]]);
    NaiveTerm term = naive.terms[i];
    for (Id& child : term.second) child = egraph.Find(ids[child]);
    ASSERT_EQ(egraph.Lookup({term.first}, term.second), egraph.Find(ids[i]));
    classes[term] = egraph.Find(ids[i]);
  }
  ASSERT_EQ(egraph.class_count(), std::set<Id>(naive.labels.begin(), naive.labels.end()).size());
  ASSERT_EQ(egraph.Classes().size(), egraph.class_count());
  ASSERT_EQ(egraph.node_count(), classes.size());
  for (const Id id : egraph.Classes()) {
    std::multiset<NaiveTerm> members;
    std::multiset<NaiveTerm> parents;
    for (const auto& [term, eclass] : classes) {
      if (eclass == id) members.insert(term);
      if (std::count(term.second.begin(), term.second.end(), id) != 0) parents.insert(term);
    }
    ASSERT_EQ(TermsOf(egraph.Nodes(id)), members);
    ASSERT_EQ(TermsOf(egraph.Parents(id)), parents);
  }
}

TEST(EGraph, EqualsNaiveCongruenceClosure) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    EGraph<Token, Smallest> egraph;
    NaiveClosure naive;
    std::vector<Id> ids;
    for (Id i = 0; i < 48; ++i) {
      NaiveTerm term{static_cast<char>(i < 6 ? 'a' + i : 'x' + random() % 2), {}};
      if (i >= 6) term.second.resize(random() % 12 == 0 ? 20 : 1 + random() % 2);
      std::vector<Id> children;
      for (Id& child : term.second) children.push_back(ids[child = random() % i]);
      ids.push_back(egraph.Add({term.first}, children));
      naive.terms.push_back(term);
      naive.labels.push_back(i);
      if (i >= 6 && random() % 4 == 0) {
        const Id a = random() % i;
        const Id b = random() % i;
        egraph.Union(ids[a], ids[b]);
        naive.Union(a, b);
      }
      if (i % 16 != 15) continue;
      egraph.Rebuild();
      naive.Close();
      ExpectAgreement(egraph, naive, ids);
    }
  }
}

TEST(EGraph, APrunedNodeIsHiddenAndStaysSo) {
  Plain egraph;
  const Id x = egraph.Add(Unknown(0), {});
  const Id id = egraph.Add(kF, {x});
  const auto is_f = [](const NodeRef<Token>& node) { return node.op == kF; };
  EXPECT_EQ(egraph.Prune(id, is_f), 0);
  egraph.Union(id, egraph.Add(Number(1), {}));
  EXPECT_EQ(egraph.Prune(id, is_f), 1);
  EXPECT_EQ(egraph.Add(kF, {x}), egraph.Find(id));
  EXPECT_THAT(ClassesOf(egraph.Nodes(id)), ElementsAre(egraph.Find(id)));
  EXPECT_THAT(ClassesOf(egraph.Parents(x)), IsEmpty());
  EXPECT_EQ(egraph.node_count(), 2);
}

TEST(EGraph, PruningLosesNoEqualityAndEmptiesNoClass) {
  size_t pruned = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Plain whole;
    for (int i = 0; i < 12; ++i) RandomPattern(random, 3, 0).Instantiate(whole);
    Plain egraph = whole;
    for (int i = 0; i < 6; ++i) {
      const Id a = random() % egraph.id_count();
      const Id b = random() % egraph.id_count();
      whole.Union(a, b);
      egraph.Union(a, b);
      pruned += egraph.Prune(a, [&](const NodeRef<Token>& /*node*/) { return random() % 2 == 0; });
      if (i % 2 == 1) egraph.Rebuild();
    }
    whole.Rebuild();
    ASSERT_EQ(egraph.class_count(), whole.class_count());
    size_t nodes = 0;
    size_t uses = 0;
    size_t parents = 0;
    for (const Id id : egraph.Classes()) {
      ASSERT_FALSE(egraph.Nodes(id).empty());
      parents += ClassesOf(egraph.Parents(id)).size();
      for (const NodeRef<Token>& node : egraph.Nodes(id)) {
        ASSERT_EQ(whole.Lookup(node.op, node.children), whole.Find(id));
        ++nodes;
        uses += std::set(node.children.begin(), node.children.end()).size();
      }
    }
    ASSERT_EQ(nodes, egraph.node_count());
    ASSERT_EQ(parents, uses);
  }
  EXPECT_GT(pruned, 500);
}

// Its tables are mapped, and its repairs prefetched.
TEST(EGraph, ALargeOneIsCopiedAndRebuilt) {
  constexpr int kNumbers = 40'000;
  Plain first;
  const Id x = first.Add(Unknown(0), {});
  const Id y = first.Add(Unknown(1), {});
  for (int i = 0; i < kNumbers; ++i) {
    const Id number = first.Add(Number(i), {});
    first.Add(kG, {x, number});
    first.Add(kG, {y, number});
  }
  Plain egraph = first;
  egraph.Union(x, y);
  egraph.Rebuild();
  EXPECT_EQ(first.node_count(), 3 * kNumbers + 2);
  EXPECT_EQ(egraph.node_count(), 2 * kNumbers + 2);
  EXPECT_EQ(egraph.class_count(), 2 * kNumbers + 1);
}

}  // namespace
}  // namespace untwist::egraph
