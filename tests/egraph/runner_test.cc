#include "egraph/runner.h"

#include <atomic>
#include <random>
#include <vector>

#include "absl/time/time.h"
#include "egraph/pattern.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/egraph/arithmetic.h"

namespace untwist::egraph {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

const Var kA(0);
const Var kB(1);
const Var kC(2);

Pattern<Token> LeftNested(Token op) { return Node(op, {Node(op, {kA, kB}), kC}); }
Pattern<Token> RightNested(Token op) { return Node(op, {kA, Node(op, {kB, kC})}); }

std::vector<Rule<Plain>> SumRules() {
  return {Rewrite<Plain>("commute", Node(kPlus, {kA, kB}), Node(kPlus, {kB, kA})),
          Rewrite<Plain>("associate", RightNested(kPlus), LeftNested(kPlus))};
}

// x0 op (x1 op (...)).
Plain Nest(Token op, int leaves) {
  Plain egraph;
  Id term = egraph.Add(Unknown(0), {});
  for (int i = 1; i < leaves; ++i) term = egraph.Add(op, {egraph.Add(Unknown(i), {}), term});
  return egraph;
}

TEST(Runner, SumHasAClassForEachSubsetAndANodeForEachSplit) {
  for (size_t n = 1, two = 2, three = 3; n <= 6; ++n, two *= 2, three *= 3) {
    Plain egraph = Nest(kPlus, n);
    EXPECT_EQ(Saturate(egraph, SumRules()).stop, StopReason::kSaturated);
    EXPECT_EQ(egraph.class_count(), two - 1);
    EXPECT_EQ(egraph.node_count(), three - 2 * two + 1 + n);
  }
}

TEST(Runner, ChecksLimitsBetweenTheCallsOfASlowSearch) {
  Plain egraph = Nest(kPlus, 5);
  std::atomic<bool> stop = false;
  std::vector<size_t> counts;
  Rule<Plain> slow = {"slow", 0, [&](const Plain&, absl::Span<const Id> classes, std::vector<Rule<Plain>::Action>&) {
                        counts.push_back(classes.size());
                        stop = counts.size() == 2;
                      }};
  slow.classes_per_search = 3;
  EXPECT_EQ(Saturate(egraph, {slow}, {.interrupt = &stop}).stop, StopReason::kInterrupted);
  EXPECT_THAT(counts, ElementsAre(3, 3));
}

TEST(Runner, ChainHasAClassForEachIntervalAndANodeForEachCut) {
  for (size_t n = 1; n <= 12; ++n) {
    Plain egraph = Nest(kTimes, n);
    Saturate(egraph, {Rewrite<Plain>("left", RightNested(kTimes), LeftNested(kTimes)),
                      Rewrite<Plain>("right", LeftNested(kTimes), RightNested(kTimes))});
    EXPECT_EQ(egraph.class_count(), n * (n + 1) / 2);
    EXPECT_EQ(egraph.node_count(), (n * n * n - n) / 6 + n);
  }
}

TEST(Runner, CountsOnlyActionsThatChangeSomething) {
  Plain egraph = Nest(kPlus, 2);
  const RunReport report = Saturate(egraph, SumRules());
  EXPECT_EQ(NameOf(report.stop), "saturated");
  EXPECT_EQ(report.iterations, 2);
  EXPECT_THAT(report.fired, ElementsAre(Pair("commute", 1), Pair("associate", 0)));
}

TEST(Runner, StopsAtTheIterationLimitAndCanGoOn) {
  Plain egraph = Nest(kPlus, 5);
  const RunReport report = Saturate(egraph, SumRules(), {.iterations = 2});
  EXPECT_EQ(NameOf(report.stop), "iteration_limit");
  EXPECT_EQ(report.iterations, 2);
  Saturate(egraph, SumRules());
  EXPECT_EQ(egraph.class_count(), 31);
}

TEST(Runner, StopsAtTheNodeLimitWithinAnIteration) {
  Plain egraph = Nest(kPlus, 50);
  const RunReport report = Saturate(egraph, SumRules(), {.nodes = 105});
  EXPECT_EQ(NameOf(report.stop), "node_limit");
  EXPECT_EQ(report.iterations, 1);
  EXPECT_EQ(egraph.node_count(), 106);
}

TEST(Runner, IsRebuiltAfterALimit) {
  Plain egraph;
  const Id x = egraph.Add(Unknown(0), {});
  const Id y = egraph.Add(Unknown(1), {});
  const Id fx = egraph.Add(kF, {x});
  const Id fy = egraph.Add(kF, {y});
  const Rule<Plain> merge{"merge", 0, [&](const Plain&, absl::Span<const Id>, auto& actions) {
                            actions.push_back([&](Plain& g) { g.Union(x, y); });
                            for (int i = 0; i < 2; ++i) actions.push_back([i](Plain& g) { g.Add(Number(i), {}); });
                          }};
  const RunReport report = Saturate(egraph, {merge}, {.nodes = 4});
  EXPECT_EQ(report.stop, StopReason::kNodeLimit);
  EXPECT_EQ(egraph.Find(fx), egraph.Find(fy));
}

TEST(Runner, StopsAtTheTimeLimit) {
  Plain egraph = Nest(kPlus, 40);
  EXPECT_EQ(NameOf(Saturate(egraph, SumRules(), {.time = absl::ZeroDuration()}).stop), "time_limit");
  EXPECT_EQ(NameOf(Saturate(egraph, SumRules(), {.time = absl::Milliseconds(2)}).stop), "time_limit");
}

TEST(Runner, BackoffLetsARareRuleThroughAndStillSaturates) {
  std::vector<Rule<Plain>> rules = SumRules();
  rules.push_back(RuleFrom("(f (g ?a)) => (g (f ?a))"));
  const auto lifts = [&](const Schedule<Plain>& schedule) {
    Plain egraph = Nest(kPlus, 20);
    Term("(f (f (f (f (f (f (f (f (f (f (g x0)))))))))))").Instantiate(egraph);
    return Saturate(egraph, rules, {.nodes = 1000}, schedule).fired[2].second;
  };
  EXPECT_LT(lifts({}), 10);
  EXPECT_EQ(lifts({.backoff = Backoff{.matches = 10}}), 10);

  Plain egraph = Nest(kPlus, 6);
  EXPECT_EQ(Saturate(egraph, rules, {}, {.backoff = Backoff{.matches = 0}}).stop, StopReason::kSaturated);
  EXPECT_EQ(egraph.class_count(), 63);
}

TEST(Runner, BackoffKeepsActionsThatAreOfferedOnce) {
  Plain egraph = Nest(kPlus, 3);
  const Rule<Plain> once{"once", 0, [offered = false](const Plain&, absl::Span<const Id>, auto& actions) mutable {
                           for (int i = 0; i < 9 && !offered; ++i)
                             actions.push_back([i](Plain& g) { g.Add(Number(i), {}); });
                           offered = true;
                         }};
  EXPECT_EQ(Saturate(egraph, {once}, {}, {.backoff = Backoff{.matches = 2}}).fired[0].second, 9);
}

TEST(Runner, AHookCanAddTermsAndStop) {
  Plain egraph = Nest(kPlus, 2);
  const auto grow = [](Plain& g, const RunReport& report) {
    g.Add(kPlus, {g.Add(Number(report.iterations), {}), 0});
    return report.iterations < 5;
  };
  const RunReport report = Saturate(egraph, SumRules(), {}, {.hook = grow});
  EXPECT_EQ(NameOf(report.stop), "hook");
  EXPECT_EQ(report.fired[0].second, 5);
}

TEST(Pattern, RepeatedVariableMatchesOnceItsClassesMerge) {
  Plain egraph;
  const Id x = egraph.Add(Unknown(0), {});
  const Id sum = egraph.Add(kPlus, {x, egraph.Add(kF, {egraph.Add(Unknown(1), {})})});
  const Rule<Plain> cancel = Rewrite<Plain>("cancel", Node(kPlus, {kA, Node(kF, {kA})}), Node(Number(0)));
  Saturate(egraph, {cancel});
  EXPECT_EQ(egraph.Lookup(Number(0), {}), std::nullopt);
  Saturate(egraph, {cancel, Rewrite<Plain>("merge", Node(Unknown(0)), Node(Unknown(1)))});
  EXPECT_EQ(egraph.Lookup(Number(0), {}), egraph.Find(sum));
}

TEST(Pattern, GuardSeesDataThatArrivesLater) {
  Folded egraph;
  const Id x = egraph.Add(Unknown(0), {});
  const Id unknown = egraph.Add(kF, {egraph.Add(Unknown(1), {})});
  const Id known = egraph.Add(kF, {x});
  const auto is_known = [](const Folded& g, const Match& match) { return g.data(match.vars[0]).has_value(); };
  Saturate(egraph, {Rewrite<Folded>("drop", Node(kF, {kA}), kA, is_known),
                    Rewrite<Folded>("learn", Node(Unknown(0)), Node(Number(7)))});
  EXPECT_EQ(egraph.data(known), 7);
  EXPECT_EQ(egraph.data(unknown), std::nullopt);
}

TEST(Runner, SearchesOnlyNearChangesOnADeepChain) {
  constexpr size_t kDepth = 20'000;
  Plain egraph;
  Id term = egraph.Add(kG, {egraph.Add(Unknown(0), {})});
  for (size_t i = 0; i < kDepth; ++i) term = egraph.Add(kF, {term});
  size_t searched = 0;
  const Rule<Plain> count{"count", 1, [&](const Plain&, absl::Span<const Id> ids, auto&) { searched += ids.size(); }};
  const RunReport report =
      Saturate(egraph, {Rewrite<Plain>("lift", Node(kF, {Node(kG, {kA})}), Node(kG, {Node(kF, {kA})})), count});
  EXPECT_EQ(report.iterations, kDepth + 1);
  EXPECT_EQ(report.fired[0].second, kDepth);
  EXPECT_LT(searched, 5 * kDepth);
}

TEST(Runner, EqualsMatchingEverythingEachIteration) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Plain incremental;
    for (int i = 0; i < 8; ++i) RandomPattern(random, 4, 0).Instantiate(incremental, {});
    const size_t start_ids = incremental.id_count();
    std::vector<Rule<Plain>> rules;
    for (int i = 0; i < 3; ++i) {
      const Pattern<Token> bound = random() % 2 == 0 ? Node(kF, {kA}) : Pattern<Token>(kA);
      rules.push_back(Rewrite<Plain>("", Node(kG, {bound, RandomPattern(random, 2, 2)}), RandomPattern(random, 2, 1)));
    }
    rules.push_back(
        MultiRewrite<Plain>("", {{Var(2), Node(kF, {kA})}, {Var(3), Node(kG, {RandomPattern(random, 1, 2), kA})}},
                            {{Var(2), RandomPattern(random, 1, 1)}}));
    Plain full = incremental;
    const size_t iterations = Saturate(incremental, rules, {.iterations = 4}).iterations;
    for (size_t i = 0; i < std::min<size_t>(iterations + 1, 4); ++i) Saturate(full, rules, {.iterations = 1});

    ASSERT_EQ(incremental.node_count(), full.node_count());
    ASSERT_EQ(incremental.class_count(), full.class_count());
    for (Id a = 0; a < start_ids; ++a) {
      for (Id b = 0; b < a; ++b) ASSERT_EQ(incremental.Find(a) == incremental.Find(b), full.Find(a) == full.Find(b));
    }
  }
}

}  // namespace
}  // namespace untwist::egraph
