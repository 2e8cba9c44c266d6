// Builds a graph in memory, as a compiler would, optimizes it, and prints the nodes of the result with their shapes.
#include <untwist/untwist.h>

#include <iostream>
#include <string>
#include <variant>

namespace {

using untwist::Ints;

// A bias and a Relu on channels-first data, in a channels-last network.
untwist::Graph Block() {
  untwist::Graph graph;
  graph.inputs = {{"x", {untwist::ElementType::kFloat32, untwist::Shape{"batch", 8, 8, 3}}}};
  graph.constants.emplace("bias", untwist::Tensor::FromFloats({3, 1, 1}, {0.5, 1, 2}));
  graph.nodes = {
      {"Transpose", {"x"}, {"first"}, {{"perm", Ints{0, 3, 1, 2}}}},
      {"Add", {"first", "bias"}, {"sum"}},
      {"Relu", {"sum"}, {"positive"}},
      {"Transpose", {"positive"}, {"y"}, {{"perm", Ints{0, 2, 3, 1}}}},
  };
  graph.outputs = {"y"};
  return graph;
}

void PrintShape(const untwist::Type& type) {
  if (!type.shape) return;
  const char* separator = "";
  std::cout << " [";
  for (const untwist::Size& size : *type.shape) {
    const auto* fixed = std::get_if<int64_t>(&size);
    const auto* symbolic = std::get_if<std::string>(&size);
    std::cout << separator << (fixed != nullptr ? std::to_string(*fixed) : symbolic != nullptr ? *symbolic : "?");
    separator = ",";
  }
  std::cout << "]";
}

}  // namespace

int main() {
  try {
    const untwist::Graph graph = untwist::Model::FromGraph(Block()).Optimize().model.ToGraph();
    for (const untwist::Node& node : graph.nodes) {
      std::cout << node.op << " of";
      for (const std::string& input : node.inputs) {
        if (graph.constants.count(input) > 0) std::cout << " and the constant";
        PrintShape(graph.types.at(input));
      }
      std::cout << "\n";
    }
  } catch (const untwist::Error& error) {
    std::cerr << error.what() << "\n";
    return 2;
  }
}
