// Merging of a Clip with a Clip or Relu. Clipping the inner bounds, rather than intersecting the ranges, also holds for
// disjoint ones.
#include <array>
#include <cmath>

#include "rules/match/chains.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

constexpr int kClipBoundsAreInputsSince = 11;
constexpr const char* kBoundNames[] = {"min", "max"};

// The lower and the upper one, each a scalar or left out.
using Bounds = std::array<std::optional<Tensor>, 2>;

bool IsClip(const Operation* operation) {
  return operation != nullptr && operation->signature && (operation->name() == "Clip" || operation->name() == "Relu");
}

// Nothing unless each bound that is given is a finite constant: runtimes differ on NaN, and one that is left out stands
// for the largest finite value.
std::optional<Bounds> BoundsOf(const TensorEGraph& egraph, const Operation& clip, absl::Span<const Id> operands) {
  Bounds bounds;
  if (clip.name() == "Relu") {
    const DataType type = egraph.opset() < kClipBoundsAreInputsSince ? DataType::kFloat32 : clip.types[0];
    bounds[0] = Tensor::From<double>(type, {}, {0});
    return bounds;
  }
  const std::vector<Spelling::Operand>& inputs = clip.spelling.operands;
  for (size_t i = 0; i < 2; ++i) {
    if (const auto* attribute = clip.spelling.node.Get<float>(kBoundNames[i])) {
      bounds[i] = Tensor::From<float>(DataType::kFloat32, {}, {*attribute});
    } else if (const auto* port = i + 1 < inputs.size() ? std::get_if<Spelling::Port>(&inputs[i + 1]) : nullptr) {
      bounds[i] = egraph.ValueOf(operands[port->index]);
      if (!bounds[i]) return std::nullopt;
      bounds[i] = bounds[i]->Reshaped({});
    }
    if (bounds[i] && !std::isfinite(bounds[i]->To<double>()[0])) return std::nullopt;
  }
  return bounds;
}

std::optional<Bounds> Merge(const Bounds& inner, const Bounds& outer) {
  Bounds merged = outer;
  for (size_t i = 0; i < 2; ++i) {
    if (!inner[i]) continue;
    const absl::StatusOr<Tensors> clipped =
        Evaluate(Node{"Clip", {"x", outer[0] ? "min" : "", outer[1] ? "max" : ""}, {"y"}}, kNewestOpset,
                 {&*inner[i], outer[0] ? &*outer[0] : nullptr, outer[1] ? &*outer[1] : nullptr});
    if (!clipped.ok()) return std::nullopt;
    merged[i] = clipped->front();
  }
  return merged;
}

void AddClip(TensorEGraph& egraph, int index, Id x, const Bounds& bounds) {
  const Site site = egraph.site(index);
  Signature signature{.node = {"Clip"}, .operands = {0}};
  std::vector<Id> operands = {x};
  for (int i = 0; i < 2; ++i) {
    if (!bounds[i]) continue;
    if (egraph.opset() < kClipBoundsAreInputsSince) {
      signature.node.Set(kBoundNames[i], bounds[i]->To<float>()[0]);
    } else {
      signature.operands.push_back(i + 1);
      operands.push_back(egraph.AddConstant(*bounds[i]));
    }
  }
  Axis all;
  all.sizes.assign(signature.ports(), 1);
  all.sizes.front() = all.sizes.back() = egraph.data(x).size;
  signature.axes = Normalize({all});
  std::vector<DataType> types(signature.ports(), egraph.data(x).type);
  std::optional<Operation> clip =
      MakeOperation(*FindOp(signature.node, egraph.opset()), signature, std::move(types), egraph.opset());
  if (clip) egraph.Union(site.ports.back(), egraph.AddSite(*std::move(clip), operands, site.span + 1).results[0]);
}

bool IsClipped(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    if (IsClip(egraph.OperationOf(node))) return true;
  }
  return false;
}

void MergeAt(const TensorEGraph& egraph, int index, ChainStarts& starts, Actions& actions) {
  const Site& site = egraph.site(index);
  if (site.span > 1 || !IsClip(site.operation)) return;
  const std::optional<Bounds> outer = BoundsOf(egraph, *site.operation, site.ports);
  if (!outer) return;
  for (const ENode node : egraph.Nodes(site.ports[0])) {
    if (!IsClip(egraph.OperationOf(node))) continue;
    // Unlike any Clip, two Relus let an infinity through.
    if (site.operation->name() == "Relu" && egraph.OperationOf(node)->name() == "Relu") continue;
    const Id x = node.children[0];
    const std::optional<Bounds> inner = BoundsOf(egraph, *egraph.OperationOf(node), node.children);
    if (!inner || !starts.Admit(index, x, !IsClipped(egraph, x))) continue;
    if (const std::optional<Bounds> merged = Merge(*inner, *outer)) {
      actions.push_back([=](TensorEGraph& g) { AddClip(g, index, x, *merged); });
    }
  }
}

}  // namespace

Rule MergeClips() {
  return {"merge-clips", 0,
          [starts = std::make_shared<ChainStarts>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                     Actions& actions) {
            for (const int site : egraph.SitesAt(classes)) MergeAt(egraph, site, *starts, actions);
          }};
}

}  // namespace untwist::internal
