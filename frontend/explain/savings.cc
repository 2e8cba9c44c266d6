#include "frontend/explain/savings.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "frontend/explain/rule_words.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

using Kind = Fate::Kind;
using Role = PairedGraphs::Role;

constexpr size_t kMostSavings = 6;

// A saving is large if it has this share of all the time or of all the nodes that were saved.
constexpr double kLargeShare = 0.05;

std::string CauseOf(const PairedGraphs::Side& side, size_t index) {
  const Node& node = side.model.graph.nodes[index];
  const Fate& fate = side.fates[index];
  const Role role = side.roles[index];
  if (fate.kind == Kind::kUnused) return "nodes that no output needs were dropped";
  if (role == Role::kConstant) return Described({"fold-constants"});
  if (role == Role::kSizes) return "arithmetic on sizes was worked out or shared";
  if (role == Role::kView && Rearranges(node)) {
    return "Transposes and Reshapes cancelled, merged or moved to where they copy less";
  }
  if (!fate.rule.empty()) return Described({fate.rule});
  if (fate.kind == Kind::kNeedless) return Described({"drop-identities"});
  if (fate.kind == Kind::kRepeated) return "what was computed twice is now computed once";
  if (!SubgraphsOf(node).empty()) return "control flow whose course is known was inlined";
  return fate.kind == Kind::kPaired ? Described({"move-views"}) : "other operators were rewritten or inlined";
}

double TimeOf(const PairedGraphs::Side& side) {
  double time = 0;
  for (const Effort& effort : side.efforts) time += effort.nanoseconds;
  return time;
}

class Ledger {
 public:
  explicit Ledger(const std::vector<PairedGraphs>& pairings) : pairings_(pairings) {
    for (const PairedGraphs& body : pairings) {
      if (body.parent < 0) continue;
      const PairedGraphs*& dearest = bodies_[{body.parent, body.owner}];
      if (dearest == nullptr || TimeOf(body.before) > TimeOf(dearest->before)) dearest = &body;
    }
    Book(pairings.front(), 1);
  }

  std::vector<Saving> savings() && {
    std::vector<Saving> savings;
    for (auto& [cause, saving] : savings_) {
      saving.cause = cause;
      std::erase_if(saving.nodes, [](const auto& entry) { return entry.second == 0; });
      savings.push_back(std::move(saving));
    }
    return savings;
  }

 private:
  void Book(const PairedGraphs& pairing, double runs) {
    for (size_t old = 0; old < pairing.before.fates.size(); ++old) {
      const Fate& fate = pairing.before.fates[old];
      const std::string cause = CauseOf(pairing.before, old);
      const auto body = bodies_.find({static_cast<int>(&pairing - pairings_.data()), fate.other});
      if (fate.kind == Kind::kPaired && body != bodies_.end()) {
        Book(*body->second,
             runs * pairing.before.efforts[old].nanoseconds / std::max(1.0, TimeOf(body->second->before)));
        continue;
      }
      BookNode(cause, pairing.before, old, runs, 1);
      if (fate.kind == Kind::kPaired) BookNode(cause, pairing.after, fate.other, runs, -1);
    }
    for (size_t node = 0; node < pairing.after.fates.size(); ++node) {
      if (pairing.after.fates[node].kind == Kind::kAdded)
        BookNode(CauseOf(pairing.after, node), pairing.after, node, runs, -1);
    }
  }

  void BookNode(const std::string& cause, const PairedGraphs::Side& side, size_t index, double runs, int sign) {
    const Node& node = side.model.graph.nodes[index];
    if (node.Is("Constant")) return;
    savings_[cause].nanoseconds += sign * runs * side.efforts[index].nanoseconds;
    savings_[cause].nodes[OperatorOf(node)] += sign;
  }

  const std::vector<PairedGraphs>& pairings_;
  std::map<std::pair<int, int>, const PairedGraphs*> bodies_;  // By parent and owner.
  std::map<std::string, Saving> savings_;                      // By cause.
};

int CountNodes(const Saving& saving) {
  int nodes = 0;
  for (const auto& [op, count] : saving.nodes) nodes += count;
  return nodes;
}

}  // namespace

std::vector<Saving> LargeSavings(const std::vector<PairedGraphs>& pairings) {
  std::vector<Saving> savings = Ledger(pairings).savings();
  double time = 0;
  int nodes = 0;
  for (const Saving& saving : savings) {
    time += std::max(0.0, saving.nanoseconds);
    nodes += std::max(0, CountNodes(saving));
  }
  const auto share_of = [&](const Saving& saving) {
    return std::max(saving.nanoseconds / std::max(1.0, time), CountNodes(saving) / std::max<double>(1, nodes));
  };
  std::erase_if(savings, [&](const Saving& saving) {
    return share_of(saving) <= kLargeShare || saving.nanoseconds < -kLargeShare * time;
  });
  std::ranges::stable_sort(savings, std::greater(), share_of);
  savings.resize(std::min(savings.size(), kMostSavings));
  std::ranges::stable_sort(savings, std::greater(), &Saving::nanoseconds);
  return savings;
}

}  // namespace untwist::internal
