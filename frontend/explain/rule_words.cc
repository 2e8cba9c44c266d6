#include "frontend/explain/rule_words.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/api/wording.h"

namespace untwist::internal {
namespace {

constexpr std::pair<absl::string_view, absl::string_view> kWords[] = {
    {"add-into-gemm", "products took in what was added to them"},
    {"add-maps", "parallel branches were summed into one set of weights"},
    {"approximate", "operators were approximated, as the target allows"},
    {"batch-norm-as-arithmetic", "BatchNormalizations became a scale and a shift"},
    {"cancel-reshapes", "Reshapes that undo each other cancelled"},
    {"commute-maps", "layers changed places with a Resize or an average, to run on fewer positions"},
    {"compose-maps", "consecutive linear layers were multiplied into one"},
    {"compose-views", "neighbouring Transposes merged or cancelled"},
    {"convolve-patches", "Convs took in the cutting of their input into patches"},
    {"dilate-conv", "Convs on interleaved phases became dilated Convs"},
    {"distribute-maps", "layers now read the parts of a Concat directly"},
    {"drop-casts-around-copies", "Casts around operators that only copy were dropped"},
    {"drop-empty-parts", "empty parts were dropped"},
    {"drop-expands", "repeated tensors are now broadcast and not copied"},
    {"drop-identities", "operators that change nothing were dropped"},
    {"drop-neutrals", "operators whose operand has no effect were dropped"},
    {"drop-round-trips", "operators that undo or repeat each other were dropped"},
    {"drop-unread-results", "results that nobody reads are no longer written"},
    {"drop-zero-states", "initial states of zeros were left out"},
    {"drop-zeros", "additions of zero were dropped"},
    {"fold-before-conv", "scales and shifts were folded into the Convs that read them"},
    {"fold-before-product", "scales and shifts were folded into the products that read them"},
    {"fold-constants", "work on constants was done ahead of time"},
    {"fold-into-weights", "scales, shifts and biases were folded into weights"},
    {"fold-pads", "Pads joined the Convs and pools that read them"},
    {"fuse-across-relu", "scales were moved across Relus and merged"},
    {"fuse-arithmetic", "chains of arithmetic with constants were merged"},
    {"fuse-attention", "attention was fused into one operator"},
    {"fuse-batch-norm", "scales and shifts were fused into BatchNormalizations"},
    {"fuse-gelu", "spelled-out Gelus were fused"},
    {"fuse-hard-swish", "spelled-out HardSwishes were fused"},
    {"fuse-layer-norm", "spelled-out LayerNormalizations were fused"},
    {"fuse-prelu", "spelled-out PRelus were fused"},
    {"fuse-rms-norm", "spelled-out RMSNormalizations were fused"},
    {"fuse-rotary-embedding", "spelled-out rotary embeddings were fused"},
    {"fuse-softmax", "spelled-out Softmaxes were fused"},
    {"gather-nd-as-gather", "GatherNDs became Gathers"},
    {"gather-of-range-as-slice", "Gathers of a range became Slices"},
    {"lower-einsums", "Einsums became plainer operators"},
    {"matmul-as-gemm", "MatMuls became Gemms"},
    {"merge-casts", "consecutive Casts were merged"},
    {"merge-clips", "consecutive bounds were merged into one Clip"},
    {"merge-concats", "nested Concats were merged"},
    {"merge-crops", "consecutive Slices were merged"},
    {"merge-selections", "Slices, Splits, Gathers and Concats were merged"},
    {"move-scalars", "scalar factors were moved through products and merged"},
    {"move-selections", "only the part of a tensor that is read is now computed"},
    {"move-views", "operators now run in another layout"},
    {"narrow-indices", "constant indices became int32"},
    {"pointwise-conv-as-gemm", "1x1 Convs became Gemms, which read the other layout"},
    {"resize-by-scales", "Resizes now take scales and not computed sizes"},
    {"scatter-as-copies", "ScatterNDs became plain copies"},
    {"spell-out", "operators were spelled out in simpler ones"},
    {"spell-out-attention", "attention was spelled out in simpler operators"},
    {"spell-out-exactly", "operators were spelled out in simpler ones"},
    {"split-weights", "weights were split in place of their results"},
    {"swap-where", "Wheres swapped their branches in place of a Not"},
    {"transposes-into-gemm", "Gemms now transpose their operands themselves"},
};

}  // namespace

std::string WordsFor(const std::string& rule) {
  const auto* found = std::ranges::find_if(kWords, [&](const auto& row) { return row.first == rule; });
  return found == std::end(kWords) ? "" : std::string(found->second);
}

std::string Described(const std::vector<std::string>& rules) {
  std::vector<std::string> clauses;
  for (const std::string& rule : rules) {
    const std::string words = WordsFor(rule);
    const std::string clause = words.empty() ? "a rule of yours applied" : words;
    if (std::ranges::count(clauses, clause) == 0) clauses.push_back(clause);
  }
  return absl::StrCat(absl::StrJoin(clauses, "; "), " (", Printable(absl::StrJoin(rules, ", ")), ")");
}

bool OnlyMovesLayouts(const std::string& rule) { return rule == "move-views" || rule == "compose-views"; }

}  // namespace untwist::internal
