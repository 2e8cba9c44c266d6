#include "frontend/explain/wiring.h"

#include <algorithm>
#include <iterator>

#include "absl/container/flat_hash_set.h"

namespace untwist::internal {

Wiring::Wiring(const Graph& graph, const Inference& inference)
    : reads_(graph.nodes.size()), sources_(reads_.size()), readers_(reads_.size()), places_(reads_.size()) {
  int place = 0;
  for (const int node : inference.order) {
    places_[node] = place++;
    reads_[node] = ReadsOf(graph.nodes[node]);
    for (const std::string& name : reads_[node]) {
      const int source = WriterOf(name);
      if (source == kNoNode || (!readers_[source].empty() && readers_[source].back() == node)) continue;
      sources_[node].push_back(source);
      readers_[source].push_back(node);
    }
    if (graph.nodes[node].Is("Constant")) continue;
    for (const std::string& name : graph.nodes[node].outputs) {
      if (!name.empty()) writers_[name] = node;
    }
  }
}

int Wiring::WriterOf(const std::string& value) const {
  const auto found = writers_.find(value);
  return found == writers_.end() ? kNoNode : found->second;
}

bool Wiring::DependsOn(int node, const std::string& value) const {
  constexpr size_t kMostVisits = 10'000;
  const int writer = WriterOf(value);
  std::vector<int> stack = {node};
  absl::flat_hash_set<int> seen;
  while (!stack.empty() && seen.size() < kMostVisits) {
    const int next = stack.back();
    stack.pop_back();
    if (std::ranges::count(reads_[next], value) > 0) return true;
    for (const int source : sources_[next]) {
      if (source == writer) return true;
      if ((writer == kNoNode || places_[source] > places_[writer]) && seen.insert(source).second)
        stack.push_back(source);
    }
  }
  return false;
}

std::vector<std::string> ReadsOf(const Node& node) {
  std::vector<std::string> names = node.inputs;
  std::erase(names, "");
  std::ranges::move(CapturesOf(node), std::back_inserter(names));
  return names;
}

std::string FirstResultOf(const Node& node) {
  const auto found = std::ranges::find_if_not(node.outputs, &std::string::empty);
  return found == node.outputs.end() ? "" : *found;
}

}  // namespace untwist::internal
