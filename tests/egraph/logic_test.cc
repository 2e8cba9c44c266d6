// Propositions and Datalog, where a fact is a term in the class of `true`.
#include <optional>
#include <vector>

#include "gtest/gtest.h"
#include "tests/egraph/goals.h"

namespace untwist::egraph {
namespace {

struct Truth {
  using Data = std::optional<bool>;

  Data Make(const EGraph<Symbol, Truth>& egraph, Symbol op, absl::Span<const Id> children, Id /*id*/) {
    if (children.empty()) return op == "true" || op == "false" ? Data(op == "true") : std::nullopt;
    const Data a = egraph.data(children.front());
    const Data b = egraph.data(children.back());
    if (!a || !b) return std::nullopt;
    return op == "not" ? !*a : op == "and" ? *a && *b : op == "or" ? *a || *b : !*a || *b;
  }

  Merged Merge(Data& into, Data from) { return MergeKnown(into, from); }

  void Modify(EGraph<Symbol, Truth>& egraph, Id id) {
    if (const Data value = egraph.data(id)) egraph.Union(id, Put(egraph, *value ? "true" : "false"));
  }
};

using Logic = EGraph<Symbol, Truth>;

std::vector<Rule<Logic>> Laws() {
  return RulesOf<Logic>({
      "(implies ?p ?q) <=> (or (not ?p) ?q)",
      "(not (not ?p)) <=> ?p",
      "(or ?p ?q) => (or ?q ?p)",
      "(and ?p ?q) => (and ?q ?p)",
      "(not (and ?p ?q)) <=> (or (not ?p) (not ?q))",
      // Resolution is no equality: it holds only of a conjunction that is true.
      "?t = true = (and (or ?p ?q) (or (not ?p) ?r)) => ?t = (or ?q ?r)",
  });
}

TEST(Propositions, AreRewritten) {
  EXPECT_TRUE(Reaches(Laws(), "(implies rain wet)", "(implies (not wet) (not rain))"));
  EXPECT_TRUE(Reaches(Laws(), "(not (and a b))", "(implies b (not a))"));
  EXPECT_FALSE(Reaches(Laws(), "(implies rain wet)", "(implies wet rain)"));
}

TEST(Propositions, FollowFromWhatIsAssumed) {
  Logic egraph;
  Put(egraph, "(and (implies a b) (implies b d))");
  Equate(egraph, "(and (implies rain wet) (implies wet slow))"_term, "true"_term);
  egraph::Run(egraph, Laws(), {.iterations = 10});
  EXPECT_EQ(Lookup(egraph, "(implies rain slow)"_term), Put(egraph, "true"));
  EXPECT_EQ(Lookup(egraph, "(implies a d)"_term), std::nullopt);
}

TEST(Propositions, Fold) {
  Logic egraph;
  EXPECT_TRUE(AreEqual(egraph, "(implies (or false true) (and true (not true)))", "false"));
}

Symbols Family() {
  Symbols egraph;
  for (const char* fact : {"(parent ann bo)", "(parent bo cy)", "(parent cy di)", "(parent ed cy)"}) {
    Equate(egraph, Read(fact), "true"_term);
  }
  return egraph;
}

TEST(Datalog, ClosesARelation) {
  Symbols egraph = Family();
  egraph::Run(egraph, RulesOf({"?t = true = (parent ?a ?b) => ?t = (elder ?a ?b)",
                               "?t = true = (elder ?a ?b) = (elder ?b ?c) => ?t = (elder ?a ?c)"}));
  EXPECT_TRUE(AreEqual(egraph, "(elder ann di)", "true"));
  EXPECT_FALSE(AreEqual(egraph, "(elder ann ed)", "true"));
}

TEST(Datalog, ATermCanBeAFactByBeingThere) {
  Symbols egraph = Family();
  const size_t facts = egraph.node_count();
  const RunReport report =
      egraph::Run(egraph, RulesOf({"?p = (parent ?a ?b) => ?new = (elder ?a ?b)",
                                   "?e = (elder ?a ?b), ?p = (parent ?b ?c) => ?new = (elder ?a ?c)"}));
  EXPECT_EQ(report.fired[0].second + report.fired[1].second, egraph.node_count() - facts);
  EXPECT_NE(Lookup(egraph, "(elder ed di)"_term), std::nullopt);
  EXPECT_EQ(Lookup(egraph, "(elder di ed)"_term), std::nullopt);
  EXPECT_FALSE(AreEqual(egraph, "(elder ed di)", "(elder ann di)"));
}

}  // namespace
}  // namespace untwist::egraph
