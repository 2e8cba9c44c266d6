#include "ir/flow/flatten.h"

#include <algorithm>
#include <utility>

#include "ir/control.h"
#include "ir/flow/calls.h"
#include "ir/flow/sequences.h"
#include "ir/flow/splicer.h"
#include "ir/ops/op.h"

namespace untwist::internal {
namespace {

// What one sweep uncovers, the next can use.
constexpr int kMaxSweeps = 64;

// Limits on unrolling: the iterations of one Loop, and the values that all Loops add.
constexpr int64_t kMaxTrips = 64;
constexpr int64_t kMaxUnrolledValues = 10'000;

// Up to these, the copies of a body add little to a file, and save the work of the Loop itself.
constexpr int64_t kFewTrips = 8;
constexpr int64_t kFewUnrolledValues = 256;

bool IsFlow(const Node& node) {
  return node.IsStandard() && (node.op == "If" || node.op == "Loop" || node.op.find("Sequence") != std::string::npos);
}

// Whether copies of `body` do what one does when it runs again.
bool IsPure(const Graph& body, int64_t opset) {
  bool pure = true;
  ForEachGraph(body, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      const Op* op = FindOp(node, opset);
      pure &= op != nullptr ? op->is_random == nullptr : IsFlow(node);
    }
  });
  return pure;
}

class Sweep {
 public:
  // `budget` is how many values unrolling may still add.
  Sweep(const Model& model, const Inference& inference, Unrolling unrolling, int64_t& budget)
      : graph_(model.graph),
        inference_(inference),
        unrolling_(unrolling),
        budget_(budget),
        names_(graph_),
        out_(model, names_),
        sequences_(graph_, inference, out_) {}

  std::optional<Model> Run() && {
    bool changed = false;
    for (const int index : inference_.order) {
      const Node& node = graph_.nodes[index];
      if (inference_.live[index] && (InlineIf(node) || UnrollLoop(node) || sequences_.Resolve(node))) {
        changed = true;
        continue;
      }
      if (inference_.live[index]) sequences_.Follow(node);
      out_.Add(node);
    }
    return changed ? std::optional(std::move(out_).Finish()) : std::nullopt;
  }

 private:
  std::optional<Tensor> TensorOf(const std::string& name) const {
    const auto found = inference_.values.find(name);
    return found != inference_.values.end() ? found->second.tensor : std::nullopt;
  }

  bool InlineIf(const Node& node) {
    if (!IsPlain(node, "If", out_.opset()) || node.inputs.size() != 1) return false;
    const std::optional<int64_t> condition = OnlyElement(TensorOf(node.inputs[0]), DataType::kBool);
    const GraphPtr* branch = condition ? node.Get<GraphPtr>(*condition != 0 ? "then_branch" : "else_branch") : nullptr;
    if (branch == nullptr || !(*branch)->inputs.empty() || (*branch)->outputs.size() != node.outputs.size() ||
        !out_.CanSplice(**branch)) {
      return false;
    }
    out_.Splice(*branch, {}, node.outputs);
    return true;
  }

  bool ReadsOnlyConstants(const Node& node) const {
    const auto is_tensor = [&](const std::string& name) { return TensorOf(name).has_value(); };
    const auto is_constant = [&](const std::string& name) {
      const Names* elements = sequences_.ElementsOf(name);
      return elements != nullptr ? std::ranges::all_of(*elements, is_tensor) : is_tensor(name);
    };
    return std::all_of(node.inputs.begin() + 2, node.inputs.end(), is_constant) &&
           std::ranges::all_of(CapturesOf(node), is_constant);
  }

  // How often the Loop runs, if that is known and it should be unrolled.
  std::optional<int64_t> TripsOf(const Node& node, const Graph& body) const {
    if (node.inputs.size() < 2 || body.inputs.size() != node.inputs.size() ||
        body.outputs.size() != node.outputs.size() + 1 || node.outputs.size() + 2 < node.inputs.size() ||
        std::count(node.inputs.begin() + 2, node.inputs.end(), "") > 0) {
      return std::nullopt;
    }
    const auto is_scalar = [](const Declaration& input) { return !input.shape || input.shape->empty(); };
    const std::optional<Tensor> condition = TensorOf(node.inputs[1]);
    const bool starts =
        node.inputs[1].empty() || (OnlyElement(condition, DataType::kBool) == 1 && condition->rank() == 0);
    const std::optional<int64_t> trips = OnlyElement(TensorOf(node.inputs[0]), DataType::kInt64);
    if (!trips || *trips < 1 || *trips > kMaxTrips || !starts || !is_scalar(body.inputs[0]) ||
        !is_scalar(body.inputs[1])) {
      return std::nullopt;
    }
    const auto tensor_of = [&](const std::string& name) { return TensorOf(name); };
    const bool is_short = *trips <= kFewTrips && *trips * std::ssize(DefinedNames(body)) <= kFewUnrolledValues;
    const bool is_wanted = unrolling_ == Unrolling::kAll || is_short || ReadsOnlyConstants(node);
    const bool unrolls = *trips == 1 || (is_wanted && NeverBreaks(body, tensor_of) && IsPure(body, out_.opset()));
    return unrolls && out_.CanSplice(body) ? trips : std::nullopt;
  }

  bool UnrollLoop(const Node& node) {
    const GraphPtr* body = IsPlain(node, "Loop", out_.opset()) ? node.Get<GraphPtr>("body") : nullptr;
    const std::optional<int64_t> trips = body != nullptr ? TripsOf(node, **body) : std::nullopt;
    if (!trips) return false;
    const int64_t added = (*trips - 1) * std::ssize(DefinedNames(**body));
    if (added > budget_) return false;
    budget_ -= added;

    const int64_t carried = std::ssize(node.inputs) - 2;
    Names inputs = node.inputs;
    inputs[1] = out_.AddConstant(Tensor::From(DataType::kBool, {}, Ints{1}), "condition");
    Names last = {""};
    last.insert(last.end(), node.outputs.begin(), node.outputs.begin() + carried);
    std::vector<Names> scans(node.outputs.size() - carried);
    for (int64_t trip = 0; trip < *trips; ++trip) {
      inputs[0] = out_.AddConstant(Tensor::From(DataType::kInt64, {}, Ints{trip}), "iteration");
      const Names outputs = out_.Splice(*body, inputs, trip + 1 == *trips ? last : Names());
      std::copy_n(outputs.begin() + 1, carried, inputs.begin() + 2);
      for (size_t i = 0; i < scans.size(); ++i) scans[i].push_back(outputs[1 + carried + i]);
    }
    for (size_t i = 0; i < scans.size(); ++i) {
      if (!node.outputs[carried + i].empty()) out_.AddStack(scans[i], 0, node.outputs[carried + i]);
    }
    return true;
  }

  const Graph& graph_;
  const Inference& inference_;
  Unrolling unrolling_;
  int64_t& budget_;
  NamePool names_;
  Splicer out_;
  Sequences sequences_;
};

}  // namespace

std::optional<Flattened> Flatten(const Model& model, const Inference& inference, Unrolling unrolling) {
  std::optional<Flattened> flat;
  // What cannot run stays where it was, since there it may never be reached.
  const auto advance = [&](std::optional<Model> next, bool only_calls) {
    if (!next) return false;
    absl::StatusOr<Inference> inferred = Infer(*next);
    if (!inferred.ok()) return false;
    flat = Flattened{*std::move(next), *std::move(inferred), only_calls};
    return true;
  };
  advance(InlineElementwiseCalls(model), true);
  int64_t budget = kMaxUnrolledValues;
  for (int sweep = 0; sweep < kMaxSweeps && std::ranges::any_of(model.graph.nodes, IsFlow); ++sweep) {
    if (!advance(Sweep(flat ? flat->model : model, flat ? flat->inference : inference, unrolling, budget).Run(), false))
      break;
  }
  return flat;
}

}  // namespace untwist::internal
