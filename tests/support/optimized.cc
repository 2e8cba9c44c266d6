#include "tests/support/optimized.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "absl/strings/str_join.h"
#include "bench/graphs/text_graph.h"
#include "ir/run.h"

namespace untwist::internal {

Feeds RandomFeeds(const Graph& graph, int seed) {
  std::mt19937 random(seed);
  std::map<std::string, int64_t> symbols;
  Feeds feeds;
  for (const Declaration& input : graph.inputs) {
    Ints dims;
    for (const DeclaredDim& dim : *input.shape) {
      const auto* fixed = std::get_if<int64_t>(&dim.size);
      const auto* name = std::get_if<std::string>(&dim.size);
      const int64_t size = seed < 4 ? seed : static_cast<int64_t>(random() % 4);
      dims.push_back(fixed != nullptr ? *fixed : name != nullptr ? symbols.emplace(*name, size).first->second : size);
    }
    std::vector<double> values(*CountElements(dims));
    for (double& value : values) {
      value = IsFloat(input.type) ? static_cast<double>(random() % 4096) / 1024 - 2 : static_cast<double>(random() % 2);
    }
    feeds[input.name] = Tensor::From(input.type, dims, values);
  }
  return feeds;
}

void ExpectClose(const Tensor& want, const Tensor& got) {
  ASSERT_EQ(want.type(), got.type());
  ASSERT_EQ(want.dims(), got.dims());
  if (!IsFloat(want.type())) {
    EXPECT_TRUE(want == got);
    return;
  }
  const std::vector<double> a = want.To<double>();
  const std::vector<double> b = got.To<double>();
  double largest = 1;
  for (const double value : a) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const double tolerance = largest * (BitsOf(want.type()) <= 16 ? 1e-2 : 1e-4);
  for (size_t i = 0; i < a.size(); ++i) {
    ASSERT_TRUE(a[i] == b[i] || std::abs(a[i] - b[i]) <= tolerance || (std::isnan(a[i]) && std::isnan(b[i])))
        << "element " << i << " is " << b[i] << ", not " << a[i];
  }
}

void ExpectSameValues(const Model& before, const Model& after) {
  SCOPED_TRACE(PrintNodes(after.graph));
  const auto is_symbolic = [](const Declaration& input) {
    return std::ranges::any_of(*input.shape, [](const DeclaredDim& dim) { return dim.size.index() != 1; });
  };
  int compared = 0;
  for (int seed = 0; seed < (std::ranges::any_of(before.graph.inputs, is_symbolic) ? 12 : 1); ++seed) {
    const Feeds feeds = RandomFeeds(before.graph, seed);
    const absl::StatusOr<Tensors> want = RunModel(before, feeds);
    if (!want.ok()) continue;
    const absl::StatusOr<Tensors> got = RunModel(after, feeds);
    ASSERT_TRUE(got.ok()) << "seed " << seed << ": " << got.status();
    ASSERT_EQ(want->size(), got->size());
    for (size_t i = 0; i < want->size(); ++i) ExpectClose((*want)[i], (*got)[i]);
    ++compared;
  }
  EXPECT_GT(compared, 0) << RunModel(before, RandomFeeds(before.graph, 2)).status();
}

Optimized OptimizeChecked(const Model& model, const Options& options) {
  absl::StatusOr<Optimized> result = Optimize(model, options);
  if (!result.ok()) {
    ADD_FAILURE() << result.status();
    return {model, {}};
  }
  ExpectSameValues(model, result->model);
  const Report& report = result->report;
  EXPECT_EQ(report.run.stop, egraph::StopReason::kSaturated);
  EXPECT_TRUE(report.kept_because.empty() || report.kept_because == "nothing is cheaper") << report.kept_because;
  EXPECT_LE(report.after.cost, report.before.cost);
  EXPECT_LE(report.lower_bound, report.after.cost);
  return *std::move(result);
}

std::string OptimizedText(absl::string_view text, const Options& options) {
  return PrintNodes(OptimizeChecked(ParseModel(text), options).model.graph);
}

std::string OptimizedOps(const Model& model, const Options& options) {
  std::vector<std::string> ops;
  for (const Node& node : OptimizeChecked(model, options).model.graph.nodes) ops.push_back(node.op);
  std::sort(ops.begin(), ops.end());
  return absl::StrJoin(ops, " ");
}

std::string OptimizedOps(absl::string_view text, const Options& options) {
  return OptimizedOps(ParseModel(text), options);
}

}  // namespace untwist::internal
