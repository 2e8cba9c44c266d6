// Google Benchmark of Optimize() on graphs of growing size. The counters that start with "seconds/" are its stages.
#include <benchmark/benchmark.h>

#include <string>

#include "bench/scale/graphs.h"
#include "frontend/driver/optimize.h"

namespace untwist::internal {
namespace {

void Record(const Report& report, benchmark::UserCounters& counters) {
  for (const auto& [stage, time] : report.stages) {
    benchmark::Counter& total = counters["seconds/" + stage];
    total = {total + absl::ToDoubleSeconds(time), benchmark::Counter::kAvgIterations};
  }
  counters["enodes"] = report.enodes;
  counters["eclasses"] = report.eclasses;
  counters["cost_before"] = report.before.cost;
  counters["cost_after"] = report.after.cost;
  counters["lower_bound"] = report.lower_bound;
}

void Scale(benchmark::State& state, Model (*generate)(int nodes)) {
  const Model model = generate(static_cast<int>(state.range(0)));
  state.counters["nodes"] = model.graph.nodes.size();
  while (state.KeepRunning()) {
    const absl::StatusOr<Optimized> optimized = Optimize(model);
    const std::string problem = optimized.ok() ? optimized->report.kept_because : optimized.status().ToString();
    if (!problem.empty()) {
      state.SkipWithError(problem.c_str());
      return;
    }
    Record(optimized->report, state.counters);
    state.SetLabel(std::string(egraph::NameOf(optimized->report.run.stop)));
  }
}

void Sizes(benchmark::internal::Benchmark* kind) {
  for (const int nodes : {100, 300, 1'000, 3'000, 10'000, 30'000, 100'000}) kind->Arg(nodes);
  kind->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(Scale, deep, DeepGraph)->Apply(Sizes);
BENCHMARK_CAPTURE(Scale, wide, WideGraph)->Apply(Sizes);
BENCHMARK_CAPTURE(Scale, dense, DenseGraph)->Apply(Sizes);

}  // namespace
}  // namespace untwist::internal
