// A map that mixes channels commutes with one that mixes positions: a Resize, an average or a sum.
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "ir/attributes.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"
#include "rules/weights/map.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kResizes = "Resize|Upsample";
constexpr OperatorNames kMixes = "Resize|Upsample|AveragePool|GlobalAveragePool|ReduceMean|ReduceSum";
constexpr size_t kSizesInput = 3;

// An operator that is linear, and treats each index of `axis` alike and on its own.
struct Mix : Application {
  Shape result;
  size_t axis = 0;
  std::optional<double> gain;  // What it makes of an operand that is 1 everywhere, if that is one number.

  const Shape& operand() const { return inputs[0].shape; }
  bool HasSizes() const {
    return inputs.size() > kSizesInput && inputs[kSizesInput].is_given() && inputs[kSizesInput].shape != Shape{0};
  }
};

bool ResizeKeepsChannels(const TensorEGraph& egraph, const Mix& resize) {
  const Node& node = resize.node;
  if (node.Find("axes") != nullptr || node.GetOr<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch" ||
      node.GetOr<std::string>("coordinate_transformation_mode", "").starts_with("tf_")) {
    return false;
  }
  if (resize.HasSizes()) return true;
  const size_t input = egraph.opset() >= 11 ? 2 : 1;
  const bool is_given = input < resize.inputs.size() && resize.inputs[input].is_given();
  const std::optional<Tensor> scales = is_given ? resize.inputs[input].ValueIn(egraph) : std::nullopt;
  return scales && scales->size() == std::ssize(resize.result) && scales->To<double>()[resize.axis] == 1;
}

bool AveragesInputAlone(const Node& pool) {
  const bool counts_pads = pool.GetOr<int64_t>("count_include_pad", 0) != 0;
  const bool may_pad = PadsAutomatically(pool) || !IsAll(pool, "pads", 0) || pool.GetOr<int64_t>("ceil_mode", 0) != 0;
  return !may_pad || (!counts_pads && IsAll(pool, "dilations", 1));
}

// The reduction on an operand that is read as `shape`, with each axis cut where only a part of it is reduced.
std::optional<Mix> ReductionAround(const Operation& operation, Id x, const Shape& shape) {
  if (!operation.signature) return std::nullopt;
  const Axes& axes = operation.signature->axes;
  const std::optional<std::vector<CommonFactor>> factors = Refine(SizesOn(axes, 0), shape);
  if (!factors) return std::nullopt;
  Mix mix = {{operation.signature->node, {{x}}}};
  Shape& operand = mix.inputs[0].shape;
  Ints reduced;
  for (int dim = 0; dim < std::ssize(shape); ++dim) {
    if (dim == 1) mix.axis = operand.size();
    if (dim == 1 || shape[dim] == 1) operand.push_back(shape[dim]);
    for (const CommonFactor& factor : *factors) {
      if (factor.right != dim) continue;
      if (axes[factor.left].role != 0) reduced.push_back(std::ssize(operand));
      if (axes[factor.left].role != 0 && dim == 1) return std::nullopt;
      if (dim != 1) operand.push_back(factor.size);
    }
  }
  const Dim count = Product(Permute(operand, reduced));
  if (operation.name() == "ReduceMean") mix.gain = 1;
  if (operation.name() == "ReduceSum" && count.is_constant()) mix.gain = count.constant();
  mix.result = operand;
  for (const int64_t axis : reduced) mix.result[axis] = 1;
  mix.inputs.push_back(Shaped::OfInts(reduced));
  return reduced.empty() ? std::nullopt : std::optional(std::move(mix));
}

// `node` as a mix around the channels of `shape`, in which a map reads its result, or else writes its operand.
std::optional<Mix> MixAround(const TensorEGraph& egraph, const ENode& node, const Shape& shape, bool is_result) {
  const Operation& operation = *egraph.OperationOf(node);
  if (operation.name().starts_with("Reduce")) return ReductionAround(operation, node.children[0], shape);
  Mix mix = {ApplicationOf(egraph, operation, node.children), operation.spelling.shapes.back()};
  const Shape& met = is_result ? mix.result : mix.operand();
  if (Product(mix.operand()).is_unknown() || Product(mix.result).is_unknown()) return std::nullopt;
  const auto is_channel = [&] {
    return met[mix.axis] == shape[1] && Product(absl::MakeSpan(met).first(mix.axis)) == shape[0];
  };
  const bool is_resize = IsAmong(operation.name(), kResizes);
  for (mix.axis = 1; mix.axis < met.size() && !is_channel();) ++mix.axis;
  if (mix.axis >= met.size() || mix.result[mix.axis] != mix.operand()[mix.axis]) return std::nullopt;
  if (is_resize ? !ResizeKeepsChannels(egraph, mix) : mix.axis != 1) return std::nullopt;
  if (is_resize || AveragesInputAlone(mix.node)) mix.gain = 1;
  return mix;
}

// The mix on an `x` with that many channels.
Shaped AddMix(Builder& add, Mix mix, Id x, int64_t channels) {
  mix.inputs[0].id = x;
  mix.inputs[0].shape[mix.axis] = mix.result[mix.axis] = channels;
  if (mix.HasSizes()) mix.inputs[kSizesInput] = Shaped::OfSizes(mix.result);
  return add.Results(std::move(mix))[0];
}

// Whether a pointwise Conv reads these positions at most `steps` above the class, which shows that there are some.
bool IsConvolved(const TensorEGraph& egraph, Id id, const Shape& positions, int steps) {
  for (const ENode parent : egraph.Parents(id)) {
    const Operation* conv = egraph.OperationOf(parent, "Conv");
    if (conv == nullptr) {
      if (steps > 1 && IsConvolved(egraph, parent.eclass, positions, steps - 1)) return true;
    } else if (const Shape& read = conv->spelling.shapes[0]; read.size() > 2 && Spatial(read) == positions) {
      if (IsAll(conv->spelling.node, "pads", 0) && !PadsAutomatically(conv->spelling.node)) return true;
    }
  }
  return false;
}

// Whether `map` can run on the result of `mix`, the class `id`, wherever it ran on the operand.
bool RunsAfter(const TensorEGraph& egraph, Id id, const LinearMap& map, const Mix& mix) {
  constexpr int kMostSteps = 4;
  // A sum of nothing is 0, which a weight that is not finite would spoil.
  if (mix.node.op == "ReduceSum" && Product(mix.operand()).Lowest() < 1) {
    const std::optional<Tensor> weight = egraph.ValueOf(map.weight);
    if (!weight || !KeepsDigits(weight->type(), weight->To<double>())) return false;
  }
  if (!map.is_conv) return true;
  // A Conv refuses an image with no positions.
  const Shape positions = Spatial(mix.result);
  bool has_some = true;
  for (size_t i = 0; i < positions.size(); ++i)
    has_some &= positions[i].Lowest() > 0 || positions[i] == mix.operand()[i + 2];
  return has_some || IsConvolved(egraph, id, positions, kMostSteps);
}

bool Shrinks(const Mix& mix) {
  const bool is_resize = IsAmong(mix.node.op, kResizes);
  return mix.result != mix.operand() && (!is_resize || AtMost(Product(mix.result), Product(mix.operand())));
}

// mix(map(x)) = map(mix(x)), where the mix leaves fewer positions.
std::optional<Rule::Action> MixFirst(const TensorEGraph& egraph, const ENode& outer, const ENode& inner) {
  const std::optional<LinearMap> map = MapOf(egraph, inner);
  if (!map || !map->kernel.IsPointwise()) return std::nullopt;
  const std::optional<Mix> mix = MixAround(egraph, outer, map->result, false);
  if (!mix || !Shrinks(*mix) || (!mix->gain && !map->bias.empty())) return std::nullopt;
  // In 16 bits, a sum could overflow.
  if (mix->node.op == "ReduceSum" && BitsOf(egraph.data(map->x).type) < 32) return std::nullopt;
  std::optional<LinearMap> moved = Placed(*map, map->x, mix->result, mix->axis);
  if (!moved || !RunsAfter(egraph, outer.eclass, *map, *mix)) return std::nullopt;
  for (double& bias : moved->bias) bias *= *mix->gain;
  return [=, id = outer.eclass](TensorEGraph& g) mutable {
    Builder add(g, id);
    const Shaped mixed = AddMix(add, *mix, moved->x, moved->kernel.inputs);
    moved->x = mixed.id;
    if (mixed.is_given()) add.Equate(AddMap(g, add, *moved));
  };
}

// map(mix(x)) = mix(map(x)), where it does not. In 16 bits, the map could overflow at a peak that the mix smooths.
std::optional<Rule::Action> MapFirst(const TensorEGraph& egraph, const ENode& outer, const ENode& inner) {
  const bool may_grow = egraph.OperationOf(inner, "Resize|Upsample|AveragePool") != nullptr;
  const std::optional<LinearMap> map = may_grow ? MapOf(egraph, outer) : std::nullopt;
  if (!map || !map->kernel.IsPointwise() || BitsOf(egraph.data(map->x).type) < 32) return std::nullopt;
  const std::optional<Mix> mix = MixAround(egraph, inner, map->shape, true);
  if (!mix || Shrinks(*mix)) return std::nullopt;
  std::optional<LinearMap> moved = Placed(*map, mix->inputs[0].id, mix->operand(), mix->axis);
  if (!moved) return std::nullopt;
  return [=, id = outer.eclass](TensorEGraph& g) mutable {
    Builder add(g, id);
    // A bias that would not come through the mix is added after it.
    const std::vector<double> late = mix->gain ? std::vector<double>() : std::exchange(moved->bias, {});
    const Shaped mixed = AddMix(add, *mix, AddMap(g, add, *moved).id, moved->kernel.outputs);
    if (late.empty()) return add.Equate(mixed);
    Ints dims(mix->result.size() - mix->axis, 1);
    dims[0] = std::ssize(late);
    add.Equate(add("Add", {mixed, Shaped::Of(Tensor::From(g.data(id).type, dims, late))}));
  };
}

void OfferCommuted(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  if (egraph.data(id).is_exact) return;
  for (const ENode outer : egraph.Nodes(id)) {
    const bool is_mix = egraph.OperationOf(outer, kMixes) != nullptr;
    const std::optional<Id> middle = is_mix ? outer.children[0] : DataOfMap(egraph, outer);
    if (!middle || !egraph.IsOfInput(*middle)) continue;
    for (const ENode inner : egraph.Nodes(*middle)) {
      if (!is_mix && egraph.OperationOf(inner, kMixes) == nullptr) continue;
      const std::optional<Id> x = is_mix ? DataOfMap(egraph, inner) : inner.children[0];
      if (!x || !egraph.IsOfInput(*x) || egraph.data(*x).is_weight) continue;
      const Offers::Key key = Offers::OfFamilies(egraph, {id, *x});
      if (!offers.IsOpen(key)) continue;
      if (std::optional<Rule::Action> action = (is_mix ? MixFirst : MapFirst)(egraph, outer, inner)) {
        offers.Admit(key);
        actions.push_back(*std::move(action));
      }
    }
  }
}

}  // namespace

Rule CommuteMaps() { return OnClasses("commute-maps", 1, OfferCommuted); }

}  // namespace untwist::internal
