#include "frontend/api/rule_choice.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Names = std::set<std::string>;

// The rules that would bring about what a user avoids by skipping that pass of onnxsim or onnxslim.
Names RulesOfPass(absl::string_view pass) {
  const auto is_any = [&](std::initializer_list<absl::string_view> names) {
    return std::ranges::find(names, pass) != names.end();
  };
  if (is_any({"constant_folding"})) return {"fold-constants"};
  if (is_any({"fuse_bn_into_conv", "FusionConvBN", "FusionConvTransposeBN"})) return {"batch-norm-as-arithmetic"};
  if (is_any({"fuse_pad_into_conv", "fuse_pad_into_pool", "FusionPadConv"})) return {"fold-pads"};
  if (is_any({"fuse_add_bias_into_conv", "FusionConvAdd", "FusionConvMul", "FusionConvTransposeAdd",
              "FusionConvTransposeMul", "FusionGemmAdd", "FusionGemmMul"})) {
    return {"fold-into-weights"};
  }
  if (is_any({"fuse_matmul_add_bias_into_gemm", "FusionGemm"})) {
    return {"matmul-as-gemm", "fold-into-weights", "pointwise-conv-as-gemm"};
  }
  if (is_any({"fuse_consecutive_slices", "EliminationSlice"})) return {"merge-selections"};
  if (is_any({"fuse_consecutive_concats"})) return {"merge-concats"};
  if (is_any({"fuse_consecutive_transposes"})) return {"compose-views"};
  if (is_any({"FusionGelu"})) return {"fuse-gelu"};
  return {};
}

absl::StatusOr<Names> RulesNamed(const std::vector<std::string>& names) {
  const Names all = RuleNames();
  Names named;
  for (const std::string& name : names) {
    if (all.contains(name)) {
      named.insert(name);
    } else if (name == "graph_fusion") {
      std::ranges::remove_copy(all, std::inserter(named, named.end()), FoldConstants().name);
    } else if (const Names rules = RulesOfPass(name); !rules.empty()) {
      named.insert(rules.begin(), rules.end());
    } else {
      return Invalid("cannot skip ", Quoted(name), ": no rule does just that. The rules are ",
                     absl::StrJoin(all, ", "));
    }
  }
  return named;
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

absl::Status ChooseRules(bool exact, const std::vector<std::string>& skip, std::optional<int64_t> max_fold_bytes,
                         Options& options) {
  ASSIGN_OR_RETURN(const Names skipped, RulesNamed(skip));
  options.composes = !skipped.contains(ComposeViews().name);
  options.rules = [=](LayoutCap& cap) {
    std::vector<Rule> rules = exact ? ExactRules(cap) : AllRules(cap);
    if (max_fold_bytes) *std::ranges::find(rules, FoldConstants().name, &Rule::name) = FoldingUpTo(*max_fold_bytes);
    std::erase_if(rules, [&](const Rule& rule) { return skipped.contains(rule.name); });
    return rules;
  };
  return absl::OkStatus();
}

}  // namespace untwist::internal
