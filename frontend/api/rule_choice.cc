#include "frontend/api/rule_choice.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "frontend/api/peer_passes.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Names = std::set<std::string>;

absl::Status Skip(const std::string& name, const Names& rules, Names& skipped, Skipping& skipping) {
  if (rules.contains(name)) {
    skipped.insert(name);
    return absl::OkStatus();
  }
  const PeerPass* pass = FindPeerPass(name);
  if (pass == nullptr) {
    return Invalid("cannot skip ", Quoted(name), ": it is no pass of onnxsim or onnxslim, and no rule. The rules are ",
                   absl::StrJoin(rules, ", "));
  }
  switch (pass->work) {
    case PeerPass::kByRules:
      for (const absl::string_view rule : absl::StrSplit(pass->rules, ' ', absl::SkipEmpty()))
        RETURN_IF_ERROR(Skip(std::string(rule), rules, skipped, skipping));
      break;
    case PeerPass::kByAllButFolding:
      std::ranges::remove_copy(rules, std::inserter(skipped, skipped.end()), FoldConstants().name);
      break;
    case PeerPass::kSharesConstants:
      skipping.keeps_equal_constants = true;
      break;
    case PeerPass::kAlwaysDone:
      skipping.warnings.push_back(absl::StrCat("untwist always does the work of ", name, ", so that was not skipped."));
      break;
  }
  return absl::OkStatus();
}

// The size of the class if it has been folded or stored, and else 0.
int64_t StoredBytes(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    if (node.op.kind == Term::Kind::kConstant) return egraph.data(id).bytes();
  }
  return 0;
}

bool Grows(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    int64_t operands = 0;
    for (const Id child : node.children) operands += StoredBytes(egraph, child);
    if (operands >= egraph.data(id).bytes()) return false;
  }
  return true;
}

Rule FoldingUpTo(int64_t most_bytes) {
  Rule rule = FoldConstants();
  rule.depth = 1;
  rule.search = [most_bytes, fold = std::move(rule.search)](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                            Actions& actions) {
    std::vector<Id> allowed;
    std::ranges::copy_if(classes, std::back_inserter(allowed), [&](Id id) {
      const ClassData& data = egraph.data(id);
      return data.constant && data.tuple == nullptr && (data.bytes() <= most_bytes || !Grows(egraph, id));
    });
    fold(egraph, allowed, actions);
  };
  return rule;
}

}  // namespace

absl::StatusOr<Skipping> ChooseRules(bool exact, const std::vector<std::string>& skip,
                                     std::optional<int64_t> max_fold_bytes, Options& options) {
  Names skipped;
  Skipping skipping;
  for (const std::string& name : skip) RETURN_IF_ERROR(Skip(name, RuleNames(), skipped, skipping));
  // Many rules can make a Gemm.
  if (skipped.contains("matmul-as-gemm") || skipped.contains("transposes-into-gemm"))
    options.target.never_new.insert("Gemm");
  options.composes = !skipped.contains(ComposeViews().name);
  options.rules = [=](LayoutCap& cap) {
    std::vector<Rule> rules = exact ? ExactRules(cap) : AllRules(cap);
    if (max_fold_bytes) *std::ranges::find(rules, FoldConstants().name, &Rule::name) = FoldingUpTo(*max_fold_bytes);
    std::erase_if(rules, [&](const Rule& rule) { return skipped.contains(rule.name); });
    return rules;
  };
  return skipping;
}

}  // namespace untwist::internal
