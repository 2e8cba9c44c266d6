#include "frontend/verify/branches.h"

#include "absl/strings/str_cat.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

// What optimizers leave alone of an If or a Loop, unlike the names of its own inputs and outputs. Inlining the graph
// around it renames the outputs of its subgraphs too, so the brief name does without them.
Branches::Names NamesOf(const Node& node) {
  Branches::Names names = {Quoted(node.name), node.op};
  for (const char* attribute : {"then_branch", "else_branch", "body"}) {
    const GraphPtr* branch = node.Get<GraphPtr>(attribute);
    if (branch == nullptr) continue;
    absl::StrAppend(&names.whole, Quoted((*branch)->name));
    absl::StrAppend(&names.brief, Quoted((*branch)->name), (*branch)->outputs.size());
    for (const Declaration& output : (*branch)->outputs) names.whole += Quoted(output.name);
  }
  return names;
}

template <typename Visit>
void ForEachFork(const Model& model, const Visit& visit) {
  const auto visit_graph = [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.Is("If") || node.Is("Loop")) visit(NamesOf(node));
    }
  };
  ForEachGraph(model.graph, visit_graph);
  for (const Function& function : model.functions) ForEachGraph({.nodes = function.nodes}, visit_graph);
}

}  // namespace

Branches::Branches(const Model& first, const Inference& inference, const Model& second) : inference_(inference) {
  std::set<std::string> firsts;
  ForEachFork(first, [&](const Names& names) { firsts.insert(names.whole); });
  ForEachFork(second, [&](const Names& names) { shared_.insert(firsts.extract(names.whole)); });
  ForEachFork(first, [&](const Names& names) { ++missing_[KeyOf(names)]; });
  ForEachFork(second, [&](const Names& names) { --missing_[KeyOf(names)]; });
}

const std::string& Branches::KeyOf(const Names& names) const {
  return shared_.contains(names.whole) ? names.whole : names.brief;
}

bool Branches::IsInBoth(const Names& names) const {
  const auto found = missing_.find(KeyOf(names));
  return found != missing_.end() && found->second <= 0;
}

bool Branches::Take(const RunningNode& running, bool condition, const Forcing& forcing, Forks* reached) const {
  const Node& node = running.node;
  const bool is_loop = node.Is("Loop");
  // Inference may know a condition that was computed beside the elements of an input.
  const auto varies = [&](size_t port) {
    const auto found = inference_.values.find(node.inputs[port]);
    return running.inputs[port].varies &&
           (reached == nullptr || found == inference_.values.end() || !found->second.tensor);
  };
  const bool can_vary = varies(0) || (is_loop && varies(1));
  const Names names = NamesOf(node);
  const std::string& key = KeyOf(names);
  if (const auto forced = forcing.find(key); forced != forcing.end() && can_vary) condition = forced->second;
  if (reached == nullptr) return condition;
  Fork& fork = (*reached)[{key, node.outputs.empty() ? "" : node.outputs[0]}];
  fork.names = names;
  fork.is_loop = is_loop;
  fork.varies |= can_vary;
  fork.is_taken[condition ? 1 : 0] = true;
  fork.is_taken[0] |= is_loop;  // Not to enter runs nothing.
  return condition;
}

bool Branches::Add(const Forks& reached, int trial) {
  const size_t known = forks_.size();
  for (const auto& [id, seen] : reached) {
    Fork& fork =
        forks_.try_emplace(id, Fork{.names = seen.names, .is_loop = seen.is_loop, .trial = trial}).first->second;
    fork.varies |= seen.varies;
    for (const int side : {0, 1}) fork.is_taken[side] |= seen.is_taken[side];
  }
  return forks_.size() > known;
}

std::vector<Branches::Untaken> Branches::AllUntaken() const {
  std::vector<Untaken> untaken;
  for (const auto& [id, fork] : forks_) {
    if (!fork.varies || fork.is_taken[0] == fork.is_taken[1]) continue;
    const bool first = fork.is_taken[0];
    const std::string branch = absl::StrCat(first ? "then" : "else", "_branch of the If");
    untaken.push_back({id, first, fork.trial,
                       absl::StrCat(fork.is_loop ? "body of the Loop" : branch, " that gives ", Quoted(id.second)),
                       fork.names});
  }
  return untaken;
}

int Branches::CountUntakenBySize() const {
  int count = 0;
  for (const auto& [id, fork] : forks_) count += !fork.varies && fork.is_taken[0] != fork.is_taken[1] ? 1 : 0;
  return count;
}

}  // namespace untwist::internal
