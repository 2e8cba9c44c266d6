#include "frontend/verify/branches.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace untwist::internal {
namespace {

// What optimizers leave alone of an If, unlike the names of its own inputs and outputs.
std::string KeyOf(const Node& node) {
  std::string key = Quoted(node.name);
  for (const char* attribute : {"then_branch", "else_branch"}) {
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
  If& entry =
      ifs_.try_emplace(key, If{running.node.outputs.empty() ? "" : running.node.outputs[0], forcing}).first->second;
  entry.varies |= running.inputs[0].varies;
  entry.is_in[side] = true;
  entry.is_taken[condition ? 1 : 0] = true;
  return condition;
}

std::optional<Branches::Untaken> Branches::NextUntaken() {
  for (auto& [key, entry] : ifs_) {
    if (!entry.varies || entry.is_taken[0] == entry.is_taken[1]) continue;
    const bool first = entry.is_taken[0];
    entry.is_taken[first ? 1 : 0] = true;
    Untaken untaken = {absl::StrCat(first ? "then" : "else", "_branch of the If that gives ", Quoted(entry.output)),
                       entry.reached_under, entry.is_in[0] && entry.is_in[1]};
    untaken.forcing[key] = first;
    return untaken;
  }
  return std::nullopt;
}

int Branches::CountUntakenBySize() const {
  return static_cast<int>(std::ranges::count_if(ifs_, [](const auto& entry) {
    return !entry.second.varies && entry.second.is_taken[0] != entry.second.is_taken[1];
  }));
}

}  // namespace untwist::internal
