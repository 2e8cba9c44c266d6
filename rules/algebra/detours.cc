// Computations that leave a form and come back to it, and can do without leaving.
#include <algorithm>
#include <utility>

#include "rules/equations.h"
#include "rules/layout/pieces.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// How far below its end a detour is followed, and through how many classes in all.
constexpr int kLongestDetour = 6;
constexpr size_t kMostClasses = 32;

// The same computation as a class, in the form in which the detour began.
struct Shortcut {
  Id known = egraph::kNoId;  // Either a class that holds it, or else an operation or a View on `operands`.
  std::optional<Operation> operation;
  LayoutId layout = kIdentity;
  std::vector<Shortcut> operands;

  Id AddTo(TensorEGraph& egraph) const {
    std::vector<Id> ids;
    for (const Shortcut& operand : operands) ids.push_back(operand.AddTo(egraph));
    if (operation) return egraph.AddSite(*operation, ids, /*span=*/2).results[0];
    return ids.empty() ? known : egraph.AddView(ids[0], layout);
  }
};

// Looks for a shortcut to a class that has the form `Form`, such as a type.
template <typename Form>
class ShortcutFinder {
 public:
  using Step = std::optional<Shortcut> (*)(ShortcutFinder& finder, const ENode& node, const Form& form);

  ShortcutFinder(const TensorEGraph& egraph, Step step) : egraph(egraph), step_(step) {}

  std::optional<Shortcut> Find(Id id, const Form& form) {
    if (std::ssize(path_) >= kLongestDetour || std::ranges::count(path_, id) > 0 || ++visits_ > kMostClasses)
      return std::nullopt;
    path_.push_back(id);
    std::optional<Shortcut> found;
    for (const ENode node : egraph.Nodes(id)) {
      if (!found) found = step_(*this, node, form);
    }
    path_.pop_back();
    return found;
  }

  const TensorEGraph& egraph;

 private:
  Step step_;
  std::vector<Id> path_;
  size_t visits_ = 0;
};

Rule::Action Take(Id id, Shortcut shortcut) {
  return [id, shortcut = std::move(shortcut)](TensorEGraph& g) { g.Union(id, shortcut.AddTo(g)); };
}

bool IsPlain(DataType type) {
  return type == DataType::kBool || (IsInteger(type) && BitsOf(type) >= 8) || (IsFloat(type) && BitsOf(type) >= 16);
}

// Whether `wide` holds every value of `narrow`, as the same kind of number.
bool Widens(DataType narrow, DataType wide) {
  if (!IsPlain(narrow) || !IsPlain(wide)) return false;
  if (narrow == DataType::kBool) return true;
  if (BitsOf(wide) <= BitsOf(narrow) || wide == DataType::kBool || IsFloat(narrow) != IsFloat(wide)) return false;
  return CategoryOf(narrow) != Category::kSigned || CategoryOf(wide) == Category::kSigned;
}

// The elements of `node` in `type`, if they are only copies of ones that were widened from it.
std::optional<Shortcut> Unwidened(ShortcutFinder<DataType>& finder, const ENode& node, const DataType& type) {
  const Operation* operation = finder.egraph.OperationOf(node, "Cast|Slice|Gather|Concat|Tile|Expand");
  Shortcut shortcut;
  if (node.op.kind == Term::Kind::kView) {
    shortcut.layout = node.op.index;
  } else if (operation == nullptr || !operation->signature) {
    return std::nullopt;
  } else if (operation->name() == "Cast") {
    return operation->types[0] == type ? std::optional(Shortcut{node.children[0]}) : std::nullopt;
  } else {
    shortcut.operation = *operation;
    shortcut.operation->types.back() = type;
  }
  for (size_t port = 0; port < node.children.size(); ++port) {
    const bool is_data = port == 0 || operation->name() == "Concat";
    std::optional<Shortcut> operand = is_data ? finder.Find(node.children[port], type) : Shortcut{node.children[port]};
    if (!operand) return std::nullopt;
    if (is_data && shortcut.operation) shortcut.operation->types[port] = type;
    shortcut.operands.push_back(*std::move(operand));
  }
  return shortcut;
}

// cast(copy(cast(x, wide)), narrow) = copy(x)
std::optional<Rule::Action> WithoutCasts(Match& match) {
  const DataType type = match.type();
  // Runtimes copy bfloat16 with few operators.
  if (!Widens(type, match.operation().types[0]) || !CanRearrange(type, match.egraph.opset()) ||
      type == DataType::kBfloat16) {
    return std::nullopt;
  }
  std::optional<Shortcut> shortcut = ShortcutFinder<DataType>(match.egraph, Unwidened).Find(match["x"].id, type);
  return shortcut ? std::optional(Take(match.id, *std::move(shortcut))) : std::nullopt;
}

// Whether the node is a Reshape whose sizes are not proved to be equal, though they are wherever it runs.
bool IsUnprovedReshape(const TensorEGraph& egraph, const ENode& node) {
  return egraph.OperationOf(node, "Reshape") != nullptr && !egraph.data(node.children[0]).size.is_unknown();
}

// The class of `node` with `size` for its size, which must be the same number written otherwise.
std::optional<Shortcut> Recounted(ShortcutFinder<Dim>& finder, const ENode& node, const Dim& size) {
  const TensorEGraph& egraph = finder.egraph;
  if (IsUnprovedReshape(egraph, node)) {
    return egraph.data(node.children[0]).size == size ? std::optional(Shortcut{node.children[0]}) : std::nullopt;
  }
  const Operation* operation = egraph.OperationOf(node);
  if (operation == nullptr || !operation->signature || operation->distinct || operation->results() != 1)
    return std::nullopt;
  // All that is symbolic must lie in one free axis, so that the size of the result tells its size.
  Axes axes = operation->signature->axes;
  const auto is_open = [](const Axis& axis) { return !ToInts(axis.sizes) || !ToInts(axis.parameters); };
  const auto open = std::ranges::find_if(axes, is_open);
  if (std::ranges::count_if(axes, is_open) != 1 || open->kind != Axis::Kind::kFree || open->sizes.back() == 1)
    return std::nullopt;
  const Dim old = std::exchange(open->sizes.back(), 1);
  const std::optional<Dim> count = ExactDiv(size, Product(SizesOn(axes, operation->operands)));
  if (!count) return std::nullopt;
  open->sizes.back() = old;
  std::ranges::replace(open->sizes, old, *count);

  Shortcut shortcut = {.operation = operation->Over(Normalize(axes), egraph.opset())};
  for (int port = 0; shortcut.operation && port < operation->operands; ++port) {
    const Dim wanted = Product(SizesOn(axes, port));
    const Id child = node.children[port];
    std::optional<Shortcut> operand = egraph.data(child).size == wanted ? Shortcut{child} : finder.Find(child, wanted);
    if (!operand) return std::nullopt;
    shortcut.operands.push_back(*std::move(operand));
  }
  return shortcut.operation ? std::optional(std::move(shortcut)) : std::nullopt;
}

// The same Reshape from one axis to one, for a target that limits ranks.
Rule::Action Flattened(const TensorEGraph& egraph, const ENode& node) {
  Operation flat = *egraph.OperationOf(node);
  flat.spelling.node.Erase("allowzero");
  flat.spelling.shapes = {{egraph.data(node.children[0]).size}, {1}, {egraph.data(node.eclass).size}};
  return [flat, id = node.eclass, x = node.children[0]](TensorEGraph& g) {
    g.Union(id, g.AddOperation(flat, std::vector{x, g.AddConstant(Tensor::FromInts({-1}))}).results[0]);
  };
}

void SearchReshapes(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  for (const ENode node : egraph.Nodes(id)) {
    const Dim& size = egraph.data(id).size;
    if (!IsUnprovedReshape(egraph, node) || size.is_constant() || size.is_unknown() ||
        egraph.data(node.children[0]).size == size || !offers.IsOpen({id, node.children[0]})) {
      continue;
    }
    if (egraph.analysis().options().spelled_out.contains("Reshape") && IsFromInputs(size) && offers.Admit({id}))
      actions.push_back(Flattened(egraph, node));
    std::optional<Shortcut> shortcut = ShortcutFinder<Dim>(egraph, Recounted).Find(node.children[0], size);
    if (shortcut && offers.Admit({id, node.children[0]})) actions.push_back(Take(id, *std::move(shortcut)));
  }
}

}  // namespace

Equations Casts() {
  return {
      Equation("merge-casts", "Cast(Cast(x, ...), ...) = Cast(x, ...)").If([](Match& match) {
        return IsPlain(match.type()) && Widens(match.operation(1).types.front(), match.operation(1).types.back());
      }),
      Equation("drop-casts-around-copies", "Cast(x, ...)").Then(WithoutCasts),
  };
}

Rule CancelReshapes() { return OnClasses("cancel-reshapes", kLongestDetour, SearchReshapes); }

}  // namespace untwist::internal
