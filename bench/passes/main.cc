// Runs every optimizer on one graph and writes the figures as JSON. __main__.py makes tables of them.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "bench/graphs/suite.h"
#include "bench/graphs/text_graph.h"
#include "bench/passes/check.h"
#include "bench/passes/contenders.h"
#include "extract/target/graph_cost.h"
#include "frontend/driver/optimize.h"
#include "frontend/formats/files.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Json = nlohmann::ordered_json;

absl::StatusOr<Model> ModelNamed(const std::string& name) {
  for (const NamedGraph& graph : Suite()) {
    if (graph.name == name) return ParseModel(graph.text);
  }
  return ReadModel(name);
}

absl::StatusOr<Json> Measure(const Contender& contender, const Model& model, const CostModel& costs, Checker* checker,
                             bool shows) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(const Answer answer, contender.run(model, costs));
  const absl::Duration time = absl::Now() - start;
  ASSIGN_OR_RETURN(const Inference inference, Infer(answer.model));
  const auto cost = static_cast<int64_t>(CostOf(answer.model, inference, costs));
  if (shows) std::cerr << contender.name << ", " << cost << ": " << PrintNodes(answer.model.graph) << "\n\n";
  const absl::Status verdict = checker != nullptr ? checker->Check(answer.model) : absl::OkStatus();
  return Json{{"cost", cost},
              {"transposes", std::ranges::count(answer.model.graph.nodes, "Transpose", &Node::op)},
              {"seconds", absl::ToDoubleSeconds(time)},
              {"cut_short", answer.is_cut_short},
              {"wrong", std::string(verdict.message())}};
}

absl::StatusOr<Json> Compare(const std::string& name, bool shows) {
  ASSIGN_OR_RETURN(const Model model, ModelNamed(name));
  ASSIGN_OR_RETURN(const Inference inference, Infer(model));
  const CostModel costs = WithTypicalSizes(Options().costs, model, inference);
  absl::StatusOr<Checker> checker = Checker::For(model);
  Json json = {{"nodes", model.graph.nodes.size()}, {"unchecked", std::string(checker.status().message())}};
  for (const Contender& contender : Contenders()) {
    const absl::StatusOr<Json> result = Measure(contender, model, costs, checker.ok() ? &*checker : nullptr, shows);
    if (!result.ok()) return At(contender.name, result.status());
    json["results"][contender.name] = *result;
  }
  return json;
}

int Main(int argc, char** argv) {
  CLI::App app("Runs every optimizer on one graph. With no graph, lists those that are built in.");
  std::string name;
  bool shows = false;
  app.add_option("graph", name, "The name of a built-in graph, or a file");
  app.add_flag("--show", shows, "Print the nodes of each result on standard error");
  CLI11_PARSE(app, argc, argv);
  if (name.empty()) {
    for (const NamedGraph& graph : Suite()) std::cout << graph.name << "\n";
    return 0;
  }
  const absl::StatusOr<Json> json = Compare(name, shows);
  if (!json.ok()) {
    std::cerr << json.status().message() << "\n";
    return 1;
  }
  std::cout << json->dump() << "\n";
  return 0;
}

}  // namespace
}  // namespace untwist::internal

int main(int argc, char** argv) { return untwist::internal::Main(argc, argv); }
