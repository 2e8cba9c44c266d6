// Constant folding, with a limit on how much the file may grow.
#include <algorithm>
#include <utility>

#include "bench/passes/greedy/edits.h"
#include "bench/passes/greedy/passes.h"

namespace untwist::internal {
namespace {

// What the default cost model charges for a node, in stored bytes.
constexpr double kBytesForEachNode = 500;

// No intermediate result is larger.
constexpr int64_t kMostElements = int64_t{1} << 26;

// A value folds if it takes no more than the constants and nodes behind it, each shared among its users. So a chain
// that grows and then shrinks folds as a whole.
class Folder {
 public:
  Folder(Draft& draft, bool only_transposes) : draft_(draft), only_transposes_(only_transposes) {}

  void Visit(const Node& node) {
    const std::optional<Ints> perm = PermOf(draft_, &node);
    if (perm && IsWeight(draft_, node.inputs[0]) && draft_.UseCount(node.inputs[0]) == 1) {
      draft_.Replace(node.outputs[0], Transposed(draft_, node.inputs[0], *perm));
      return;
    }
    const std::optional<double> allowance = perm || !only_transposes_ ? AllowanceOf(node) : std::nullopt;
    const std::optional<double> bytes = allowance ? ResultBytes(node) : std::nullopt;
    if (!bytes) return;
    const bool folds = *bytes <= *allowance && Compute(node);
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      allowances_[name] = *allowance / static_cast<double>(node.outputs.size());
      if (folds) draft_.Replace(name, draft_.Store(computed_.at(name)));
    }
  }

 private:
  // Nothing unless the node depends on constants alone.
  std::optional<double> AllowanceOf(const Node& node) const {
    double allowance = kBytesForEachNode;
    for (const std::string& name : node.inputs) {
      if (name.empty()) continue;
      const std::optional<Tensor> tensor = draft_.Stored(name);
      if (!tensor && !allowances_.contains(name)) return std::nullopt;
      const double whole = tensor ? static_cast<double>(tensor->StoredBytes()) : allowances_.at(name);
      allowance += whole / static_cast<double>(draft_.UseCount(name));
    }
    if (node.op == "DequantizeLinear") return std::nullopt;
    const Operation operation = NodeUse(node, draft_.inference(), draft_.opset()).Fixed().operation;
    return operation.IsEvaluable() ? std::optional(allowance) : std::nullopt;
  }

  std::optional<double> ResultBytes(const Node& node) const {
    double bytes = 0;
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      const int64_t count = Product(draft_.shape(name)).constant();
      if (count > kMostElements) return std::nullopt;
      bytes += static_cast<double>(BytesOf(draft_.value(name).type, count));
    }
    return bytes;
  }

  // Evaluates `root`, after the nodes behind it that did not fold. False if the evaluator declines one.
  bool Compute(const Node& root) {
    for (std::vector<const Node*> stack = {&root}; !stack.empty();) {
      const Node& node = *stack.back();
      const auto missing = std::ranges::find_if(node.inputs, [&](const std::string& name) {
        return !name.empty() && !computed_.contains(name) && !draft_.Stored(name);
      });
      if (missing != node.inputs.end()) {
        stack.push_back(draft_.Producer(*missing));
      } else if (ComputeOne(node)) {
        stack.pop_back();
      } else {
        return false;
      }
    }
    return true;
  }

  bool ComputeOne(const Node& node) {
    Tensors operands(node.inputs.size());
    std::vector<const Tensor*> inputs(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string& name = node.inputs[i];
      if (name.empty()) continue;
      operands[i] = computed_.contains(name) ? computed_.at(name) : *draft_.Stored(name);
      inputs[i] = &operands[i];
    }
    const absl::StatusOr<Tensors> results = Evaluate(node, draft_.opset(), inputs);
    if (!results.ok() || results->size() < node.outputs.size()) return false;
    for (size_t i = 0; i < node.outputs.size(); ++i) computed_[node.outputs[i]] = (*results)[i];
    return true;
  }

  Draft& draft_;
  bool only_transposes_;
  absl::flat_hash_map<std::string, double> allowances_;
  absl::flat_hash_map<std::string, Tensor> computed_;
};

void Fold(Draft& draft, bool only_transposes) {
  Folder folder(draft, only_transposes);
  draft.Sweep([&](const Node& node) { folder.Visit(node); });
}

}  // namespace

void FoldConstants(Draft& draft) { Fold(draft, false); }

void FoldTransposedConstants(Draft& draft) { Fold(draft, true); }

}  // namespace untwist::internal
