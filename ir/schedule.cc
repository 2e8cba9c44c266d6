#include "ir/schedule.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr int kNoNode = -1;

// The node that defines each value; kNoNode for inputs and constants.
using Producers = absl::flat_hash_map<absl::string_view, int>;

// For each node, the nodes whose results it reads.
using Dependencies = std::vector<std::vector<int>>;

absl::StatusOr<Producers> FindProducers(const Graph& graph) {
  Producers producers;
  for (const Declaration& input : graph.inputs) {
    if (!producers.emplace(input.name, kNoNode).second)
      return Invalid("input ", Quoted(input.name), " is listed twice");
  }
  std::vector<absl::string_view> constants;
  for (const Constant& constant : graph.constants) constants.emplace_back(constant.name);
  for (const SparseConstant& constant : graph.sparse_constants) constants.emplace_back(constant.name);
  absl::flat_hash_set<absl::string_view> seen;
  for (const absl::string_view name : constants) {
    if (!seen.insert(name).second) return Invalid("constant ", Quoted(name), " is defined twice");
    producers.emplace(name, kNoNode);
  }
  for (int i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& name : graph.nodes[i].outputs) {
      if (name.empty() || producers.emplace(name, i).second) continue;
      return Invalid(DescribeNode(graph.nodes[i], i), ": output ", Quoted(name), " is defined twice");
    }
  }
  return producers;
}

// A node on a cycle, given how many dependencies each node still waits for when none is ready.
int FindCycle(const Dependencies& dependencies, const std::vector<int>& waiting) {
  int node = std::find_if(waiting.begin(), waiting.end(), [](int count) { return count > 0; }) - waiting.begin();
  for (std::vector<bool> seen(waiting.size()); !seen[node];) {
    seen[node] = true;
    node = *std::find_if(dependencies[node].begin(), dependencies[node].end(), [&](int i) { return waiting[i] > 0; });
  }
  return node;
}

absl::StatusOr<std::vector<int>> Sort(const Graph& graph, const Dependencies& dependencies) {
  std::vector<std::vector<int>> users(dependencies.size());
  std::vector<int> waiting(dependencies.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < dependencies.size(); ++i) {
    for (const int producer : dependencies[i]) users[producer].push_back(i);
    waiting[i] = static_cast<int>(dependencies[i].size());
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int user : users[order.back()]) {
      if (--waiting[user] == 0) ready.push(user);
    }
  }
  if (order.size() == dependencies.size()) return order;
  const int node = FindCycle(dependencies, waiting);
  return Invalid(DescribeNode(graph.nodes[node], node), ": is on a cycle");
}

std::vector<bool> FindLive(const Graph& graph, const Producers& producers, const Dependencies& dependencies,
                           const std::vector<int>& order) {
  std::vector<bool> live(order.size());
  const auto keep = [&](const std::string& name) {
    const auto found = producers.find(name);
    if (found != producers.end() && found->second != kNoNode) live[found->second] = true;
  };
  for (const Declaration& output : graph.outputs) keep(output.name);
  for (const Annotation& annotation : graph.annotations) {
    keep(annotation.value);
    for (const auto& parameter : annotation.parameters) keep(parameter.second);
  }
  for (size_t i = order.size(); i-- > 0;) {
    if (!live[order[i]]) continue;
    for (const int producer : dependencies[order[i]]) live[producer] = true;
  }
  return live;
}

}  // namespace

absl::StatusOr<Schedule> ScheduleOf(const Graph& graph, bool nested) {
  ASSIGN_OR_RETURN(const Producers producers, FindProducers(graph));
  Schedule schedule;
  Dependencies dependencies(graph.nodes.size());
  for (int i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    std::vector<std::string>& reads = schedule.reads.emplace_back(CapturesOf(node));
    reads.insert(reads.begin(), node.inputs.begin(), node.inputs.end());
    std::erase(reads, "");
    for (const std::string& name : reads) {
      const auto found = producers.find(name);
      if (found != producers.end()) {
        if (found->second != kNoNode) dependencies[i].push_back(found->second);
      } else if (!nested) {
        return Invalid(DescribeNode(node, i), ": input ", Quoted(name), " is not defined");
      }
    }
  }
  for (const Declaration& output : graph.outputs) {
    if (output.name.empty() || (!nested && !producers.contains(output.name))) {
      return Invalid("output ", Quoted(output.name), " is not defined");
    }
  }
  ASSIGN_OR_RETURN(schedule.order, Sort(graph, dependencies));
  schedule.live = FindLive(graph, producers, dependencies, schedule.order);
  return schedule;
}

}  // namespace untwist::internal
