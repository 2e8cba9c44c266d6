// Prints the smallest form that it finds of a term such as "(call (fn x (+ (var x) 1)) 2)".
#include <iostream>

#include "egraph/runner.h"
#include "egraph/tree.h"
#include "lambda.h"

namespace eg = untwist::egraph;

int main(int argc, char** argv) {
  const auto term = eg::ParsePattern<eg::Symbol>(argc == 2 ? argv[1] : "");
  if (!term.ok() || term->var_count() > 0) {
    std::cerr << "usage: lambda TERM\n" << term.status().message() << '\n';
    return 2;
  }
  lambda::EGraph egraph;
  const eg::Id root = term->Instantiate(egraph);
  const auto is_open = [&](lambda::EGraph& g, const eg::RunReport&) { return !g.data(root).constant; };
  eg::Run(egraph, lambda::Rules(), {.nodes = 50'000, .iterations = 60}, {.backoff = eg::Backoff(), .hook = is_open});
  std::cout << ToText(eg::CheapestTree(egraph, root), 80) << '\n';
}
