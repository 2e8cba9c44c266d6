#include "frontend/driver/refusal.h"

#include <map>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// By the name of a value: what in `model` gives it.
absl::flat_hash_map<std::string, std::string> PlacesIn(const Model& model) {
  absl::flat_hash_map<std::string, std::string> places;
  const auto add = [&](const std::vector<Node>& nodes, const std::string& where) {
    for (size_t index = 0; index < nodes.size(); ++index) {
      for (const std::string& name : nodes[index].outputs)
        places.try_emplace(name, DescribeNode(nodes[index], index) + where);
    }
  };
  ForEachGraph(model.graph, [&](const Graph& graph) {
    add(graph.nodes, &graph == &model.graph ? "" : absl::StrCat(" in the subgraph ", Quoted(graph.name)));
  });
  for (const Function& function : model.functions)
    add(function.nodes, absl::StrCat(" in the function ", Quoted(function.name)));
  return places;
}

std::string WhatWasTried(const Breach& breach, const TensorEGraph& egraph, Id id) {
  std::set<std::string> others;
  const Members members = egraph.Family(id);
  for (const Id member : members) {
    for (const ENode node : egraph.Nodes(member)) {
      const Operation* operation = egraph.OperationOf(node);
      if (operation != nullptr && operation->name() != breach.op) others.insert(Quoted(operation->name()));
    }
  }
  if (!others.empty())
    return absl::StrCat("Tried ", absl::StrJoin(others, " and "), " in its place, which breaks a limit too");
  return members.size() > 1 ? "Tried other layouts; no rule gives another operator"
                            : "No rule gives another way to compute it";
}

std::string AdviceFor(const Breach& breach, const Target& target) {
  if (breach.cause.ends_with("fixed sizes") && breach.op.empty())
    return "; --dim and --input-shape fix those of inputs";
  const bool is_curve = breach.op == "Erf" || breach.op == "Gelu";
  if (is_curve && !target.Allows("Erf") && target.approximated.empty())
    return R"(; "approximate": ["Erf"] would let Tanh stand in)";
  return "";
}

}  // namespace

absl::Status Refusal(const Target& target, const std::vector<Breach>& breaches, const Model& input,
                     const Loaded* searched) {
  const absl::flat_hash_map<std::string, std::string> places = PlacesIn(input);
  absl::flat_hash_map<std::string, Id> classes;
  if (searched != nullptr) {
    for (const Source::Value& value : searched->source.values) classes[value.name] = value.id;
  }
  std::map<std::string, std::string> lists;  // By heading.
  for (const Breach& breach : breaches) {
    const auto place = places.find(breach.value);
    const auto id = classes.find(breach.value);
    const std::string tried = breach.op.empty()     ? "The inputs and outputs must stay as they are"
                              : id != classes.end() ? WhatWasTried(breach, searched->egraph, id->second)
                                                    : "No rewrite that was tried removes it";
    std::string& list = lists[absl::StrCat(breach.cause, ". ", tried, AdviceFor(breach, target))];
    if (breach.op.empty()) {
      absl::StrAppend(&list, "\n    ", place == places.end() ? "input " : "output ", Quoted(breach.value));
    } else if (place != places.end()) {
      absl::StrAppend(&list, "\n    ", place->second);
    } else {
      absl::StrAppend(&list, "\n    the ", Quoted(breach.op), " that would give ", Quoted(breach.value));
    }
  }
  std::string text = absl::StrCat("no graph was found within the limits of the target ", Quoted(target.name), ":");
  for (const auto& [heading, list] : lists) absl::StrAppend(&text, "\n  ", heading, ":", list);
  return Invalid(text);
}

}  // namespace untwist::internal
