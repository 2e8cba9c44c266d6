#include "frontend/verify/cuts.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "frontend/verify/compare.h"
#include "frontend/verify/rounding.h"
#include "ir/attributes.h"
#include "ir/declared.h"
#include "ir/names.h"
#include "ir/ops/support.h"
#include "ir/opsets/passage.h"

namespace untwist::internal {
namespace {

// A size that nothing tells.
constexpr int64_t kGuessedSize = 3;

// The name and shape of a draw whose elements may come in any order, so that it can absorb a change of layout.
std::optional<std::pair<std::string, Ints>> FreeDraw(const Node& node) {
  const bool draws = node.Is("RandomNormal") || node.Is("RandomUniform");
  if (!draws || node.Find("seed") != nullptr || node.outputs.size() != 1) return std::nullopt;
  return std::pair(node.outputs[0], node.GetOr("shape", Ints{}));
}

std::set<std::pair<std::string, Ints>> FreeDraws(const Model& model) {
  std::set<std::pair<std::string, Ints>> draws;
  const auto collect = [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (auto draw = FreeDraw(node)) draws.insert(*std::move(draw));
    }
  };
  ForEachGraph(model.graph, collect);
  for (const Function& function : model.functions) ForEachGraph({.nodes = function.nodes}, collect);
  return draws;
}

int64_t VersionOf(const Model& model, const Node& node) {
  if (node.IsStandard()) return model.opset();
  const auto found = std::ranges::find(model.opsets, node.domain, &OpsetImport::domain);
  return found != model.opsets.end() ? found->version : 0;
}

bool MeansTheSame(const Node& node, const Model& first, const Model& second) {
  return VersionOf(first, node) == VersionOf(second, node) ||
         (node.IsStandard() && IsSameIn(node.op, first.opset(), second.opset()));
}

bool Uses(const Model& model, const std::string& op) {
  bool found = false;
  ForEachGraph(model.graph, [&](const Graph& graph) { found |= std::ranges::count(graph.nodes, op, &Node::op) > 0; });
  return found;
}

bool SameOperator(const Node& a, const Node& b) {
  const auto same_unread = [&](const Attribute& one) { return one.extras.unknown == b.Find(one.name)->extras.unknown; };
  return a.op == b.op && (a.domain == b.domain || (a.IsStandard() && b.IsStandard())) && a.overload == b.overload &&
         a.extras.unknown == b.extras.unknown && a.inputs.size() == b.inputs.size() &&
         std::ranges::equal(a.outputs, b.outputs, {}, &std::string::empty, &std::string::empty) &&
         SameAttributes(a, b) && std::ranges::all_of(a.attributes, same_unread);
}

// Calls `use` with the operator's row, which may be null, and its operands.
template <typename Use>
auto WithCall(const RunningNode& running, const Use& use) {
  Values values(running.inputs.size());
  std::vector<const Value*> inputs(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (running.inputs[i].tensor() != nullptr) inputs[i] = &(values[i] = Value::Of(*running.inputs[i].tensor()));
  }
  return use(FindOp(running.node, running.opset), Call{running.node, running.opset, inputs});
}

// Whether `inference` has axis `axis` of the value `name` as a size that is not fixed, or cannot tell its rank.
bool IsOpen(const Inference& inference, const std::string& name, size_t axis) {
  const auto found = inference.values.find(name);
  if (found == inference.values.end()) return false;
  const std::optional<Shape>& shape = found->second.shape;
  return !shape || (axis < shape->size() && !(*shape)[axis].is_constant());
}

// A value that `node` may draw, for `unit` in [0, 1).
double Draw(const Node& node, double unit) {
  if (node.op == "Bernoulli") return unit < 0.5 ? 0 : 1;
  if (absl::StartsWith(node.op, "RandomNormal")) {
    return node.GetOr("mean", 0.0F) + node.GetOr("scale", 1.0F) * (4 * unit - 2);
  }
  return node.GetOr("low", 0.0F) * (1 - unit) + node.GetOr("high", 1.0F) * unit;
}

}  // namespace

absl::StatusOr<Values> InferResults(const RunningNode& running) {
  absl::StatusOr<Values> results = WithCall(running, [](const Op* op, const Call& call) -> absl::StatusOr<Values> {
    return op != nullptr ? op->infer(call) : Values();
  });
  if (absl::IsUnimplemented(results.status())) results = Values();
  if (results.ok()) results->resize(running.node.outputs.size());
  return results;
}

CutPoints::CutPoints(const Sized& first, const Inference& symbolic, const Model& second,
                     std::optional<double> tolerance, bool doubts, Sampler& sampler)
    : first_(first),
      second_(second),
      symbolic_(symbolic),
      tolerance_(tolerance),
      doubts_(doubts),
      sampler_(sampler),
      draws_{FreeDraws(first.model), FreeDraws(second)},
      repeated_value_(sampler.Uniform(0.6, 0.9)) {}

CutPoints::Nature CutPoints::NatureOf(const RunningNode& running) {
  return WithCall(running, [&](const Op* op, const Call& call) {
    if (op == nullptr) return Nature::kUnknown;
    if (op->is_random != nullptr && op->is_random(call)) return Nature::kRandom;
    has_declined_ |= op->evaluate != nullptr;
    return op->evaluate != nullptr ? Nature::kDeclined : Nature::kPure;
  });
}

const Declaration* CutPoints::DeclarationOf(const Graph& graph, const std::string& name) {
  const auto [entry, is_new] = declarations_.try_emplace(&graph);
  for (const std::vector<Declaration>* list : {&graph.outputs, &graph.value_info}) {
    for (size_t i = 0; is_new && i < list->size(); ++i) {
      if ((*list)[i].type != DataType::kUndefined) entry->second.try_emplace((*list)[i].name, &(*list)[i]);
    }
  }
  return entry->second[name];
}

bool CutPoints::MayBeStale(const RunningNode& running, const std::string& output, size_t axis) const {
  const Tensor* like = running.inputs.empty() ? nullptr : running.inputs[0].tensor();
  return like != nullptr && axis < like->dims().size() && IsOpen(symbolic_, running.node.inputs[0], axis) &&
         IsOpen(symbolic_, output, axis);
}

// Completes `known` from the graph's declaration, and then from the node's first input.
Value CutPoints::Guess(const RunningNode& running, const std::string& output, Value known) {
  const Declaration* declaration = DeclarationOf(running.graph, output);
  if (declaration != nullptr && known.type == DataType::kUndefined) known.type = declaration->type;
  if (declaration != nullptr && declaration->shape && !known.shape) {
    known.shape.emplace();
    for (const DeclaredDim& dim : *declaration->shape) {
      const size_t axis = known.shape->size();
      const std::string* name = NameOfSize(dim);
      const auto named = name != nullptr ? first_.sizes.find(*name) : first_.sizes.end();
      std::optional<int64_t> size = named != first_.sizes.end() ? named->second : FixedSizeOf(dim);
      if (doubts_ && FixedSizeOf(dim) && MayBeStale(running, output, axis)) {
        const int64_t operands = running.inputs[0].tensor()->dims()[axis];
        has_doubted_ |= std::exchange(size, operands) != operands;
      }
      known.shape->push_back(size ? Dim(*size) : Dim::Unknown());
    }
  }
  if (known.type != DataType::kUndefined && known.shape && ToInts(*known.shape)) return known;

  if (guessed_.empty()) guessed_ = OperatorOf(running.node);
  notes_.insert(absl::StrCat("The type or shape of a result of ", Quoted(OperatorOf(running.node)), " was guessed."));
  const Tensor* like = running.inputs.empty() ? nullptr : running.inputs[0].tensor();
  const Ints dims = like != nullptr ? like->dims() : Ints{kGuessedSize};
  if (known.type == DataType::kUndefined) known.type = like != nullptr ? like->type() : DataType::kFloat32;
  if (!known.shape) known.shape = ToShape(dims);
  for (size_t axis = 0; axis < known.shape->size(); ++axis) {
    Dim& dim = (*known.shape)[axis];
    if (!dim.is_constant()) dim = axis < dims.size() ? dims[axis] : kGuessedSize;
  }
  return known;
}

absl::StatusOr<Tensors> CutPoints::MakeUp(const RunningNode& running) {
  const Node& node = running.node;
  const bool draws = node.Is("Bernoulli") || (node.IsStandard() && absl::StartsWith(node.op, "Random"));
  ASSIGN_OR_RETURN(Values values, InferResults(running));
  Tensors outputs(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (node.outputs[i].empty()) continue;
    const Value value = Guess(running, node.outputs[i], std::move(values[i]));
    const IntegerUse use = {BitsOf(value.type) > 8 ? std::optional<int64_t>(2) : std::nullopt};
    ASSIGN_OR_RETURN(outputs[i], sampler_.Sample(value.type, StaticDims(value), use));
    if (!draws || value.type == DataType::kString) continue;
    std::vector<double> drawn(outputs[i].size());
    for (double& element : drawn) element = Draw(node, sampler_.Uniform(0, 1));
    outputs[i] = Tensor::From(value.type, outputs[i].dims(), drawn);
  }
  return outputs;
}

absl::StatusOr<Tensors> CutPoints::Repeated(const RunningNode& running, int side) {
  ASSIGN_OR_RETURN(const Tensors outputs, MakeUp(running));
  if (!IsFloat(outputs[0].type())) return Invalid("cannot draw ", NameOf(outputs[0].type()));
  ++repeated_draws_[side];
  notes_.insert("A random draw changed its shape or name, so it gave one repeated value.");
  const std::vector<double> value = {Draw(running.node, repeated_value_)};
  return Tensors{BroadcastTo(Tensor::From(outputs[0].type(), {}, value), outputs[0].dims())};
}

double CutPoints::ToleranceOf(const Datum& want, const Datum& got) const {
  return tolerance_.value_or(ToleranceFor(want, got, /*levels_may_differ=*/true).at_most);
}

bool CutPoints::IsFarFrom(const CutPoints& other) const {
  return !std::ranges::equal(cuts_, other.cuts_, [&](const Cut& ours, const Cut& theirs) {
    return std::ranges::equal(ours.inputs, theirs.inputs, [&](const Datum& want, const Datum& got) {
      return Compare(want, got).error <= ToleranceOf(want, got) / 4;
    });
  });
}

absl::Status CutPoints::CompareInputs(const Cut& cut, const RunningNode& running) const {
  for (size_t i = 0; i < cut.inputs.size(); ++i) {
    const Mismatch mismatch = Compare(cut.inputs[i], running.inputs[i]);
    if (mismatch.error <= ToleranceOf(cut.inputs[i], running.inputs[i])) continue;
    const std::string text = absl::StrCat("input ", Quoted(running.node.inputs[i]), " ", mismatch.text);
    // A rule may rightly change the operands of an operator that we know.
    if (cut.nature == Nature::kDeclined) return Unsupported("cannot evaluate it, and its ", text);
    return absl::AbortedError(text);
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensors> CutPoints::Record(const RunningNode& running) {
  if (const auto draw = FreeDraw(running.node); draw && !draws_[1].contains(*draw)) return Repeated(running, 0);
  const Nature nature = NatureOf(running);
  for (size_t i = 0; IsRepeatable(nature) && i < cuts_.size(); ++i) {
    if (SameOperator(cuts_[i].node, running.node) && CompareInputs(cuts_[i], running).ok()) return cuts_[i].outputs;
  }
  notes_.insert(absl::StrCat(Quoted(OperatorOf(running.node)),
                             " was not run: its inputs were compared, and its results made up."));
  ASSIGN_OR_RETURN(Tensors outputs, MakeUp(running));
  cuts_.push_back({running.node, nature, running.inputs, outputs});
  return outputs;
}

absl::StatusOr<Tensors> CutPoints::Replay(const RunningNode& running) {
  if (const auto draw = FreeDraw(running.node); draw && !draws_[0].contains(*draw)) return Repeated(running, 1);
  const Nature nature = NatureOf(running);
  if (nature != Nature::kRandom && !MeansTheSame(running.node, first_.model, second_)) {
    return Unsupported("cannot evaluate it, and the graphs import different versions of it");
  }
  const auto is_spent = [](const Cut& cut) { return cut.is_replayed && !IsRepeatable(cut.nature); };
  while (first_waiting_ < cuts_.size() && is_spent(cuts_[first_waiting_])) ++first_waiting_;
  absl::Status objection;
  for (const bool by_name : {true, false}) {
    for (size_t i = first_waiting_; i < cuts_.size(); ++i) {
      Cut& cut = cuts_[i];
      if (is_spent(cut) || (cut.node.outputs == running.node.outputs) != by_name) continue;
      if (!SameOperator(cut.node, running.node)) continue;
      const absl::Status status = CompareInputs(cut, running);
      objection.Update(status);
      cut.is_replayed |= status.ok();
      if (status.ok()) return cut.outputs;
    }
  }
  RETURN_IF_ERROR(objection);
  if (nature == Nature::kRandom) return MakeUp(running);
  const bool first_declined = std::ranges::count(cuts_, Nature::kDeclined, &Cut::nature) > 0;
  if (nature == Nature::kDeclined && !first_declined && Uses(first_.model, running.node.op) &&
      std::ranges::any_of(running.inputs, HasNonFiniteElement)) {
    return absl::AbortedError("its operands are not finite and leave it undefined, unlike any in the other graph");
  }
  return Unsupported("cannot evaluate it, and the other graph has no such node");
}

absl::Status CutPoints::CheckAllReplayed() const {
  for (const Cut& cut : cuts_) {
    if (cut.is_replayed || cut.nature == Nature::kRandom) continue;
    return Unsupported("it does without a use of ", Quoted(OperatorOf(cut.node)), ", which cannot be evaluated");
  }
  return absl::OkStatus();
}

absl::Status CutPoints::CheckRepeatedDraws() const {
  const auto [fewer, more] = std::minmax(repeated_draws_[0], repeated_draws_[1]);
  if (fewer == 0 || fewer == more) return absl::OkStatus();
  return Unsupported("cannot pair its random draws with those of the other graph");
}

}  // namespace untwist::internal
