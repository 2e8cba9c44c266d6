// Selections from the columns of a product, as in attention's joint projection to queries, keys and values. Motion
// brings the selection to the layout in which the product was written, so no View lies between the two.
#include <algorithm>
#include <utility>

#include "rules/copies/selection.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// The product may lie below a bias and a spelled-out Gelu.
constexpr int kMostSteps = 7;
constexpr int kMostOperands = 3;

// The operation that computes a class, and the selections from its operands that stand for one from its result.
struct Step {
  const Operation* operation;
  std::vector<Id> operands;
  int span;
  std::optional<Operation> narrowed;  // None for a Conv.
  std::vector<std::optional<Selection>> selections;
};

constexpr absl::string_view kProducts = "MatMul|Gemm|Conv";

bool CanNarrow(const Operation& operation) {
  return operation.results() == 1 && operation.operands <= kMostOperands &&
         std::ranges::all_of(operation.signature->axes, [&](const Axis& axis) {
           return axis.kind == Axis::Kind::kFree && (axis.role == 0 || IsAmong(operation.name(), kProducts));
         });
}

// `selection`, which is from a tensor of `shape`, as one from dimension `axis` alone, if it lies within that.
std::optional<Selection> Along(Selection selection, absl::Span<const Dim> shape, size_t axis) {
  const std::optional<Dim> outer = ExactDiv(selection.outer, Product(shape.first(axis)));
  const std::optional<Dim> inner = ExactDiv(selection.inner, Product(shape.subspan(axis + 1)));
  if (!outer || !inner || *outer * selection.size * *inner != shape[axis]) {
    return std::nullopt;
  }
  selection.outer = *outer;
  selection.inner = *inner;
  return selection;
}

// The converse of Along.
Selection From(Selection selection, Id x, absl::Span<const Dim> shape, size_t axis) {
  selection.x = x;
  selection.outer = selection.outer * Product(shape.first(axis));
  selection.inner = selection.inner * Product(shape.subspan(axis + 1));
  return selection;
}

Dim ResultSize(const Selection& selection) { return selection.outer * std::ssize(selection.indices) * selection.inner; }

std::optional<Step> ThroughSite(const TensorEGraph& egraph, const Site& site, const Selection& selection) {
  const Operation& operation = *site.operation;
  if (!CanNarrow(operation)) return std::nullopt;
  Axes axes = operation.signature->axes;
  const Shape shape = SizesOn(axes, operation.operands);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const std::optional<Selection> along = axes[axis].role == 0 ? Along(selection, shape, axis) : std::nullopt;
    if (!along) continue;
    Step step{&operation, {site.ports.begin(), site.ports.end() - 1}, site.span};
    step.selections.resize(operation.operands);
    for (int port = 0; port < operation.ports(); ++port) {
      if (axes[axis].sizes[port] == 1) continue;
      if (port < operation.operands) step.selections[port] = From(*along, site.ports[port], SizesOn(axes, port), axis);
      axes[axis].sizes[port] = ResultSize(*along);
    }
    step.narrowed = operation.Over(Normalize(axes), egraph.opset());
    return step.narrowed ? std::optional(std::move(step)) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<Step> ThroughConv(const Operation& conv, absl::Span<const Id> operands, const Selection& selection) {
  const std::vector<Shape>& shapes = conv.spelling.shapes;
  if (conv.spelling.node.GetOr<int64_t>("group", 1) != 1 || shapes.back().size() < 2) return std::nullopt;
  const std::optional<Selection> along = Along(selection, shapes.back(), 1);
  if (!along) return std::nullopt;
  Step step{&conv, {operands.begin(), operands.end()}};
  step.selections.emplace_back();
  for (int port = 1; port < conv.operands; ++port) {
    if (shapes[port].empty() || shapes[port][0] != shapes.back()[1]) return std::nullopt;
    step.selections.emplace_back(From(*along, operands[port], shapes[port], 0));
  }
  return step;
}

// Looks at the oldest way to compute the class only: the rules that made the others apply to the narrowed one too.
std::optional<Step> StepBelow(const TensorEGraph& egraph, const Selection& selection) {
  const Id x = egraph.Find(selection.x);
  for (const ENode node : egraph.Nodes(x)) {
    if (const Operation* conv = egraph.OperationOf(node, "Conv")) return ThroughConv(*conv, node.children, selection);
  }
  for (const int index : egraph.SitesInto(x)) {
    const Site& site = egraph.site(index);
    const auto is_x = [&](Id port) { return egraph.Find(port) == x; };
    if (is_x(site.ports.back()) && std::ranges::count_if(site.ports, is_x) == 1) {
      return ThroughSite(egraph, site, selection);
    }
  }
  return std::nullopt;
}

// The steps down to the weights. `below` has an entry for each operand that is selected from and is not constant.
struct Descent {
  Step step;
  std::vector<Descent> below;
};

std::optional<Descent> Descend(const TensorEGraph& egraph, const Selection& selection, int steps) {
  std::optional<Step> step = steps > 0 ? StepBelow(egraph, selection) : std::nullopt;
  if (!step) return std::nullopt;
  const bool is_product = IsAmong(step->operation->name(), kProducts);
  Descent descent{*std::move(step)};
  for (size_t port = 0; port < descent.step.operands.size(); ++port) {
    std::optional<Selection>& operand = descent.step.selections[port];
    if (!operand || egraph.data(operand->x).constant) continue;
    std::optional<Descent> below = is_product ? std::nullopt : Descend(egraph, *operand, steps - 1);
    if (!below) return std::nullopt;
    descent.below.push_back(*std::move(below));
    operand->x = egraph::kNoId;
  }
  return is_product || !descent.below.empty() ? std::optional(std::move(descent)) : std::nullopt;
}

std::optional<Id> AddNarrowed(TensorEGraph& egraph, const Descent& descent) {
  const Step& step = descent.step;
  std::vector<Id> operands = step.operands;
  auto below = descent.below.begin();
  for (size_t port = 0; port < operands.size(); ++port) {
    const std::optional<Selection>& selection = step.selections[port];
    if (!selection) continue;
    const std::optional<Id> narrowed =
        selection->x == egraph::kNoId ? AddNarrowed(egraph, *below++) : AddSelection(egraph, *selection);
    if (!narrowed) return std::nullopt;
    operands[port] = *narrowed;
  }
  if (step.narrowed) return egraph.AddSite(*step.narrowed, operands, step.span).results[0];
  Application conv = ApplicationOf(egraph, *step.operation, operands);
  for (size_t port = 1; port < operands.size(); ++port) {
    Shape& shape = conv.inputs[port].shape;
    shape[0] = *ExactDiv(egraph.data(operands[port]).size, Product(absl::MakeSpan(shape).subspan(1)));
  }
  return AddNode(egraph, std::move(conv), step.operation->is_exact);
}

void OfferNarrowed(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  if (!egraph.Has(id, "Slice|Split|Gather") || !offers.IsOpen(Offers::OfFamilies(egraph, {id}))) return;
  for (const ENode node : egraph.Nodes(id)) {
    const std::vector<Selection> selections = SelectionsOf(egraph, egraph.OperationOf(node), node.children);
    for (uint32_t i = 0; i < selections.size(); ++i) {
      const std::optional<Id> result = selections.size() == 1 ? id : egraph.Lookup({Term::Kind::kResult, i}, {id});
      if (!result || !offers.IsOpen(Offers::OfFamilies(egraph, {*result}))) continue;
      std::optional<Descent> descent = Descend(egraph, selections[i], kMostSteps);
      if (!descent || !offers.Admit(Offers::OfFamilies(egraph, {*result}))) continue;
      actions.push_back([result = *result, descent = *std::move(descent)](TensorEGraph& g) {
        if (const std::optional<Id> narrowed = AddNarrowed(g, descent)) g.Union(result, *narrowed);
      });
    }
  }
}

}  // namespace

Rule SplitWeights() { return OnClasses("split-weights", 1, OfferNarrowed); }

}  // namespace untwist::internal
