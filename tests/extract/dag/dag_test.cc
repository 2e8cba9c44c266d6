#include "extract/dag/dag.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <set>
#include <vector>

#include "extract/dag/json.h"
#include "extract/dag/term.h"
#include "gtest/gtest.h"
#include "tests/egraph/arithmetic.h"

namespace untwist::dag {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The cost of deriving each set of classes, one class at a time.
double BruteForce(const Problem& problem, int classes) {
  std::vector<double> costs(size_t{1} << classes, kInfinity);
  costs[0] = 0;
  double best = kInfinity;
  for (size_t set = 0; set < costs.size(); ++set) {
    if (costs[set] == kInfinity) continue;
    const auto has = [&](Id id) { return (set >> id & 1) != 0; };
    if (std::ranges::all_of(problem.roots, has)) best = std::min(best, costs[set]);
    for (const Node& node : problem.nodes) {
      double& wider = costs[set | size_t{1} << node.eclass];
      if (std::ranges::all_of(node.children, has)) wider = std::min(wider, costs[set] + node.cost);
    }
  }
  return best;
}

void ExpectValid(const Problem& problem, const Choice& choice) {
  std::set<Id> derived;
  double cost = 0;
  for (const uint32_t index : choice.nodes) {
    const Node& node = problem.nodes[index];
    for (const Id child : node.children) EXPECT_TRUE(derived.contains(child));
    EXPECT_TRUE(derived.insert(node.eclass).second);
    cost += node.cost;
  }
  for (const Id root : problem.roots) EXPECT_TRUE(derived.contains(root));
  EXPECT_DOUBLE_EQ(cost, choice.cost);
}

// Children tend to be later classes, so that terms are deep and share. Costs may be zero, equal, whole or not.
Problem RandomProblem(std::mt19937& random, Id classes) {
  Problem problem;
  const unsigned back_edges = random() % 4;
  const unsigned dearest = 1 + random() % 12;
  const unsigned cheapest = random() % 2;
  const double unit = random() % 2 == 0 ? 1 : 0.37;
  const unsigned most_nodes = 2 + random() % 5;
  for (Id id = 0; id < classes; ++id) {
    for (unsigned nodes = 1 + random() % most_nodes; nodes > 0; --nodes) {
      Node node = {id, {}, unit * (cheapest + random() % dearest)};
      for (unsigned arity = id + 3 < classes ? 1 + random() % 3 : random() % 4 / 3; arity > 0; --arity) {
        const bool goes_back = random() % 8 < back_edges || id + 1 == classes;
        node.children.push_back(goes_back ? random() % classes : id + 1 + random() % (classes - id - 1));
      }
      problem.nodes.push_back(node);
    }
  }
  for (unsigned roots = 1 + random() % 4; roots > 0; --roots) problem.roots.push_back(random() % (1 + classes / 2));
  return problem;
}

TEST(Dag, EqualsBruteForceOnCyclicEGraphs) {
  int solved = 0;
  for (int seed = 0; seed < 1500; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Id classes = 2 + seed % 13;
    const Problem problem = RandomProblem(random, classes);
    const double best = BruteForce(problem, classes);
    const absl::StatusOr<Choice> choice = Extract(problem);
    ASSERT_EQ(choice.ok(), best < kInfinity);
    if (!choice.ok()) continue;
    ExpectValid(problem, *choice);
    ASSERT_TRUE(choice->is_optimal);
    ASSERT_NEAR(choice->cost, best, 1e-9);
    ++solved;
  }
  EXPECT_GT(solved, 1000);
}

TEST(Dag, AnyLimitGivesAValidChoiceAndATrueBound) {
  int unproved = 0;
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Problem problem = RandomProblem(random, 50);
    const absl::StatusOr<Choice> best = Extract(problem);
    if (!best.ok()) continue;
    ASSERT_TRUE(best->is_optimal);
    for (const int64_t work : {0, 3'000, 12'000, 40'000}) {
      const Choice choice = Extract(problem, {.work = work}).value();
      ExpectValid(problem, choice);
      EXPECT_LE(choice.lower_bound, best->cost + 1e-9);
      EXPECT_GE(choice.cost, best->cost - 1e-9);
      EXPECT_TRUE(!choice.is_optimal || choice.cost <= best->cost + 1e-9);
      unproved += choice.is_optimal ? 0 : 1;
    }
  }
  EXPECT_GT(unproved, 30);
}

TEST(Dag, ADeepLadderHasNoTreeCostThatFits) {
  constexpr Id kRungs = 5000;
  Problem problem = {{{2 * kRungs}, {2 * kRungs + 1}}, {0}};
  for (Id id = 0; id < 2 * kRungs; ++id) problem.nodes.push_back({id, {id / 2 * 2 + 2, id / 2 * 2 + 3}});
  const Choice choice = Extract(problem).value();
  EXPECT_EQ(choice.cost, 2 * kRungs + 1);
  EXPECT_TRUE(choice.is_optimal);
}

TEST(Dag, RefusesWhatHasNoAnswer) {
  EXPECT_FALSE(Extract({{{0, {}, -1}}, {0}}).ok());
  EXPECT_FALSE(Extract({{{0, {}, std::nan("")}}, {0}}).ok());
  EXPECT_EQ(Extract({{{0, {0}}}, {0}}).status().message(), "root 0 has no term without a cycle");
  EXPECT_TRUE(Extract({}).value().is_optimal);
}

TEST(Dag, PaysOnceForWhatAnEGraphShares) {
  egraph::Plain graph;
  const Id shared = egraph::Term("(g (f (f x0)) (f (f x0)))").Instantiate(graph);
  graph.Union(shared, egraph::Term("(* x1 (+ x2 x3))").Instantiate(graph));
  graph.Rebuild();
  const auto [problem, nodes] = ProblemOf(graph, {shared}, [](const auto& /*node*/) { return 1; });
  const Choice choice = Extract(problem).value();
  EXPECT_EQ(choice.cost, 4);
  EXPECT_EQ(nodes[choice.nodes.back()].op, egraph::kG);

  const Cheapest cheapest = CheapestTerm(graph, shared).value();
  EXPECT_EQ(ToText(cheapest.term), "(g (f (f x0)) (f (f x0)))");
  EXPECT_EQ(cheapest.term.parts().size(), 4);
  EXPECT_TRUE(cheapest.is_optimal);
  EXPECT_EQ(ToText(CheapestTree(graph, shared)), "(* x1 (+ x2 x3))");
  EXPECT_EQ(CheapestTerm(graph, shared, [](const auto& node) { return node.op == egraph::kG ? 9 : 1; })->cost, 5);
}

TEST(Dag, TakesAnyIdOfTheRootAndATimeLimit) {
  egraph::Plain graph;
  const Id small = egraph::Term("(f x0)").Instantiate(graph);
  const Id large = egraph::Term("(g x1 x2)").Instantiate(graph);
  graph.Union(small, large);
  graph.Rebuild();
  for (const Id root : {small, large}) {
    EXPECT_EQ(ToText(CheapestTerm(graph, root, egraph::OnePerNode(), {.time = absl::Hours(1)}).value().term), "(f x0)");
  }
}

TEST(Dag, RootsShareToo) {
  egraph::Plain graph;
  const Id a = egraph::Term("(f (+ x0 x0))").Instantiate(graph);
  const Id b = egraph::Term("(g (+ x0 x0))").Instantiate(graph);
  EXPECT_EQ(Extract(ProblemOf(graph, {a, b}, egraph::OnePerNode()).first).value().cost, 4);
}

TEST(Dag, WritesAnEGraphAsJson) {
  egraph::Plain graph;
  const Id root = egraph::Term("(\" x0 x0)").Instantiate(graph);
  EXPECT_EQ(ToJson(graph, {root}, [](const auto& node) { return node.children.empty() ? 0.25 : 1e5; }), R"({"nodes": {
  "n0": {"children":[],"cost":0.25,"eclass":"c0","op":"x0"},
  "n1": {"children":["n0","n0"],"cost":100000.0,"eclass":"c1","op":"\""}
}, "root_eclasses": ["c1"]}
)");
  EXPECT_EQ(ToJson(egraph::Plain()), "{\"nodes\": {\n}}\n");
}

}  // namespace
}  // namespace untwist::dag
