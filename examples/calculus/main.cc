// Works out a term such as "(d x (* x (sin x)))" in the fewest operations, and shows the steps.
#include <iostream>

#include "calculus.h"
#include "egraph/flat.h"
#include "egraph/runner.h"
#include "extract/dag/term.h"

namespace eg = untwist::egraph;

int main(int argc, char** argv) {
  const auto term = eg::ParsePattern<eg::Symbol>(argc == 2 ? argv[1] : "");
  if (!term.ok() || term->var_count() > 0) {
    std::cerr << "usage: calculus TERM\n" << term.status().message() << '\n';
    return 2;
  }
  calculus::EGraph egraph;
  const eg::Id root = term->Instantiate(egraph);
  eg::Run(egraph, calculus::Rules(), {.nodes = 2000, .iterations = 20}, {.backoff = eg::Backoff{.matches = 100}});
  const auto best = untwist::dag::CheapestTerm(egraph, root, calculus::Cost, {.work = 10'000'000}).value();
  const auto steps = egraph.proofs().ExplainBriefly(*term, best.term);
  std::cout << (steps.ok() ? ToText(*term, *steps) : ToText(best.term) + "\n");
}
