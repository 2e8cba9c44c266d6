#include "bench/scale/graphs.h"

#include <algorithm>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace untwist::internal {
namespace {

// A value whose axis i is the axis `order[i]` of the input.
struct Placed {
  std::string name;
  Ints order;
};

constexpr int64_t kChannels = 8;

// Builds a graph over one input of the shape [2, 12, 10, kChannels].
class Generator {
 public:
  static Placed Input() { return {"x", {0, 1, 2, 3}}; }

  int size() const { return static_cast<int>(graph_.nodes.size()); }

  // The standard fixes the engine's numbers, but not those of its distributions or of std::shuffle.
  size_t Below(size_t bound) { return random_() % bound; }

  Ints RandomOrder() {
    Ints order = Input().order;
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[Below(i + 1)]);
    return order;
  }

  std::string Weights(const Ints& dims) {
    std::vector<float> values(*CountElements(dims));
    for (float& value : values) value = static_cast<float>(Below(1 << 20)) / (1 << 24);
    std::string name = absl::StrCat("w", graph_.constants.size());
    graph_.constants.push_back({name, Tensor::From(DataType::kFloat32, dims, values)});
    return name;
  }

  // A node whose result has the layout of its first operand.
  Placed Apply(const std::string& op, const Placed& first, std::vector<std::string> others = {},
               std::vector<Attribute> attributes = {}) {
    others.insert(others.begin(), first.name);
    const std::string name = absl::StrCat("v", size());
    graph_.nodes.push_back({op, std::move(others), {name}, std::move(attributes)});
    return {name, first.order};
  }

  Placed Reorder(const Placed& value, const Ints& order) {
    Ints perm;
    for (const int64_t axis : order) perm.push_back(std::ranges::find(value.order, axis) - value.order.begin());
    return {Apply("Transpose", value, {}, {{"perm", perm}}).name, order};
  }

  Placed Convolve(const Placed& value) {
    return Apply("Conv", Reorder(value, {0, 3, 1, 2}), {Weights({kChannels, kChannels, 1, 1})});
  }

  Model Finish(const Placed& output) && {
    graph_.inputs = {{Input().name, DataType::kFloat32, {{{int64_t{2}}, {int64_t{12}}, {int64_t{10}}, {kChannels}}}}};
    graph_.outputs = {{output.name, DataType::kFloat32}};
    return {.graph = std::move(graph_), .opsets = {{"", 17}}};
  }

 private:
  Graph graph_;
  std::mt19937 random_;
};

}  // namespace

Model DeepGraph(int nodes) {
  Generator generator;
  Placed trunk = Generator::Input();
  while (generator.size() < nodes) {
    Placed branch = generator.Reorder(generator.Convolve(trunk), trunk.order);
    branch = generator.Apply("Add", branch, {generator.Weights({kChannels})});
    trunk = generator.Apply("Relu", generator.Apply("Add", branch, {trunk.name}));
  }
  return std::move(generator).Finish(trunk);
}

Model WideGraph(int nodes) {
  Generator generator;
  const Placed stem = generator.Apply("Relu", Generator::Input());
  std::vector<std::string> ends;
  while (generator.size() < nodes) {
    const Placed convolved = generator.Convolve(stem);
    const Placed branch = generator.Apply("Tanh", generator.Reorder(convolved, generator.RandomOrder()));
    ends.push_back(generator.Reorder(branch, stem.order).name);
  }
  const Placed joined = generator.Apply("Concat", stem, std::move(ends), {{"axis", int64_t{3}}});
  return std::move(generator).Finish(joined);
}

Model DenseGraph(int nodes) {
  Generator generator;
  std::vector<Placed> values = {Generator::Input()};
  while (generator.size() < nodes) {
    Placed latest = generator.Reorder(values.back(), generator.RandomOrder());
    // Pooling pins the last two axes of whichever layout it meets, so that no one layout suits the whole graph.
    if (generator.Below(4) == 0) {
      latest = generator.Apply("MaxPool", latest, {}, {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 1, 1, 1}}});
    }
    const Placed earlier = generator.Reorder(values[generator.Below(values.size())], latest.order);
    values.push_back(generator.Apply("Tanh", generator.Apply("Add", latest, {earlier.name})));
  }
  return std::move(generator).Finish(values.back());
}

}  // namespace untwist::internal
