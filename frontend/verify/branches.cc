#include "frontend/verify/branches.h"

#include "absl/strings/str_cat.h"

namespace untwist::internal {
namespace {

// What optimizers leave alone of an If or a Loop, unlike the names of its own inputs and outputs.
std::string KeyOf(const Node& node) {
  std::string key = Quoted(node.name);
  for (const char* attribute : {"then_branch", "else_branch", "body"}) {
    if (const GraphPtr* branch = node.Get<GraphPtr>(attribute)) {
      key += Quoted((*branch)->name);
      for (const Declaration& output : (*branch)->outputs) key += Quoted(output.name);
    }
  }
  return key;
}

}  // namespace

bool Branches::Take(const RunningNode& running, bool condition, int side, const Forcing& forcing) {
  const std::string key = KeyOf(running.node);
  if (const auto forced = forcing.find(key); forced != forcing.end()) condition = forced->second;
  const bool is_loop = running.node.Is("Loop");
  const std::string output = running.node.outputs.empty() ? "" : running.node.outputs[0];
  Fork& fork = forks_.try_emplace({key, output}, Fork{is_loop, forcing}).first->second;
  fork.varies |= running.inputs[0].varies || (is_loop && running.inputs[1].varies);
  fork.is_taken[condition ? 1 : 0] = true;
  fork.is_taken[0] |= is_loop;  // Not to enter runs nothing.
  keys_[side].insert(key);
  return condition;
}

std::optional<Branches::Untaken> Branches::NextUntaken() {
  for (auto& [id, fork] : forks_) {
    if (!fork.varies || fork.is_taken[0] == fork.is_taken[1]) continue;
    const auto& [key, output] = id;
    const bool first = fork.is_taken[0];
    fork.is_taken[first ? 1 : 0] = true;
    const std::string branch = absl::StrCat(first ? "then" : "else", "_branch of the If");
    Untaken untaken = {absl::StrCat(fork.is_loop ? "body of the Loop" : branch, " that gives ", Quoted(output)),
                       fork.reached_under, keys_[0].contains(key) && keys_[1].contains(key)};
    untaken.forcing[key] = first;
    return untaken;
  }
  return std::nullopt;
}

int Branches::CountUntakenBySize() const {
  std::set<std::string> keys;
  for (const auto& [id, fork] : forks_) {
    if (!fork.varies && fork.is_taken[0] != fork.is_taken[1]) keys.insert(id.first);
  }
  return static_cast<int>(keys.size());
}

}  // namespace untwist::internal
