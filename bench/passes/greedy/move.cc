// Moves transposes and reshapes through other operators.
#include <algorithm>
#include <utility>

#include "bench/passes/greedy/axes.h"
#include "bench/passes/greedy/edits.h"
#include "bench/passes/greedy/passes.h"

namespace untwist::internal {
namespace {

using Others = Passage::Others;

// The axes of `node`, if it is one of `operators`.
std::optional<AxisMap> AxisMapAmong(const Draft& draft, const Node* node,
                                    const std::vector<absl::string_view>& operators) {
  const auto has = [&](absl::string_view name) { return std::ranges::count(operators, name) > 0; };
  const bool listed =
      node != nullptr && (has(node->op) || (has("reduction") && node->op.starts_with("Reduce")) ||
                          (has("elementwise") && (IsQuantization(*node) || IsElementwise(draft, *node))));
  return listed ? AxisMapOf(draft, *node) : std::nullopt;
}

bool IsScalar(const Draft& draft, const std::string& name) { return Product(draft.shape(name)) == 1; }

// Whether `name` comes from a rearrangement that does what `mover` does.
bool IsAlike(const Draft& draft, const std::string& name, const Node& mover) {
  const Node* node = draft.Producer(name);
  if (mover.op == "Transpose") return PermOf(draft, node) == PermOf(draft, &mover);
  return IsReshape(node) && draft.shape(node->inputs[0]) == draft.shape(mover.inputs[0]) &&
         draft.shape(name) == draft.shape(mover.outputs[0]);
}

Others KindOf(const Draft& draft, const std::string& name, const Node& mover) {
  if (name == mover.outputs[0] || IsScalar(draft, name)) return Others::kScalars;
  if (IsAlike(draft, name, mover)) return Others::kAlike;
  if (IsWeight(draft, name)) return Others::kConstants;
  return IsLoneDraw(draft, name) ? Others::kLoneDraws : Others::kAnything;
}

// The axes of `user`, if `mover` is on its data and the passage lets it through this one user.
std::optional<AxisMap> Admits(const Draft& draft, const Node* user, const Node& mover, const Passage& passage) {
  std::optional<AxisMap> map = AxisMapAmong(draft, user, passage.operators);
  const Shape shape = draft.shape(mover.outputs[0]);
  if (!map || map->rank != std::ssize(shape)) return std::nullopt;
  if (IsReshape(&mover) && (!IsElementwise(draft, *user) || draft.shape(user->outputs[0]) != shape))
    return std::nullopt;
  bool is_data = false;
  for (const int input : map->operands) {
    if (KindOf(draft, user->inputs[input], mover) > passage.others) return std::nullopt;
    is_data |= IsAlike(draft, user->inputs[input], mover);
  }
  return is_data ? map : std::nullopt;
}

bool AllUsersAdmit(const Draft& draft, const Node& node, const AxisMap& map, const Node& mover,
                   const Passage& passage) {
  for (const int input : map.operands) {
    if (!IsAlike(draft, node.inputs[input], mover)) continue;
    for (const Node* user : draft.Users(node.inputs[input])) {
      if (!Admits(draft, user, mover, passage)) return false;
    }
  }
  return true;
}

// The first rearrangement of a kind that may pass `node`.
struct Crossing {
  const Node* mover;
  AxisMap map;
};

std::optional<Crossing> FindCrossing(const Draft& draft, const Node& node, bool reshapes, const Passage& passage) {
  for (const std::string& name : node.inputs) {
    const Node* mover = draft.Producer(name);
    if (mover == nullptr || !(reshapes ? IsReshape(mover) : mover->op == "Transpose")) continue;
    if (IsWeight(draft, mover->inputs[0])) continue;
    std::optional<AxisMap> map = Admits(draft, &node, *mover, passage);
    if (map && (!passage.needs_all_users || AllUsersAdmit(draft, node, *map, *mover, passage))) {
      return Crossing{mover, *std::move(map)};
    }
  }
  return std::nullopt;
}

std::optional<std::string> Reordered(Draft& draft, const std::string& name, const Ints& order) {
  if (IsScalar(draft, name)) return name;
  const Shape shape = Widened(draft.shape(name), order.size());
  if (IsLoneDraw(draft, name)) return Redrawn(draft, name, Permute(shape, order));
  const std::optional<std::string> wide = Reshaped(draft, name, shape);
  return wide ? std::optional(Transposed(draft, *wide, order)) : std::nullopt;
}

// Computes `node` in `order`, between transposes that merge with those around it.
void Reorder(Draft& draft, const Node& node, const AxisMap& map, const AxisOrder& order) {
  std::optional<Node> moved = Restated(draft, node, order);
  if (!moved) return;
  for (const int input : map.operands) {
    const std::optional<std::string> operand = Reordered(draft, node.inputs[input], order.data);
    if (!operand) return;
    moved->inputs[input] = *operand;
  }
  Values values;
  for (const std::string& name : node.outputs) {
    values.push_back({draft.value(name).type, Permute(draft.shape(name), order.results)});
  }
  const std::vector<std::string> results = draft.Add(*std::move(moved), values);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::vector<const Node*> users = draft.Users(node.outputs[i]);
    draft.Replace(node.outputs[i], Transposed(draft, results[i], InversePerm(order.results)));
    for (const Node* user : users) {
      if (user != nullptr) MergeTranspose(draft, *user);
    }
  }
}

// The shape in which an operand that broadcasts to `after` broadcasts to `before`, a shape of the same buffer.
std::optional<Shape> BroadcastBefore(const Shape& operand, const Shape& after, const Shape& before) {
  const Shape wide = Widened(operand, after.size());
  if (wide == after) return before;
  const std::optional<std::vector<CommonFactor>> factors = Refine(after, before);
  if (!factors) return std::nullopt;
  Shape shape(before.size(), 1);
  for (const CommonFactor& factor : *factors) {
    if (wide[factor.left] != 1) shape[factor.right] = shape[factor.right] * factor.size;
  }
  const auto broadcasts = [](const Dim& size, const Dim& whole) { return size == 1 || size == whole; };
  return std::ranges::equal(shape, before, broadcasts) ? std::optional(shape) : std::nullopt;
}

std::optional<std::string> BeforeReshape(Draft& draft, const std::string& name, const Node& reshape) {
  const Shape before = draft.shape(reshape.inputs[0]);
  if (IsAlike(draft, name, reshape)) return draft.Producer(name)->inputs[0];
  if (IsScalar(draft, name) && draft.shape(name).size() <= before.size()) return name;
  const std::optional<Shape> shape = BroadcastBefore(draft.shape(name), draft.shape(reshape.outputs[0]), before);
  if (!shape) return std::nullopt;
  return IsLoneDraw(draft, name) ? Redrawn(draft, name, *shape) : Reshaped(draft, name, *shape);
}

void SinkReshape(Draft& draft, const Node& node, const Crossing& crossing) {
  Node moved = node;
  for (const int input : crossing.map.operands) {
    const std::optional<std::string> operand = BeforeReshape(draft, node.inputs[input], *crossing.mover);
    if (!operand) return;
    moved.inputs[input] = *operand;
  }
  Node reshape = *crossing.mover;
  reshape.inputs[0] = draft.Add(std::move(moved), draft.value(node.outputs[0]).type, draft.shape(reshape.inputs[0]));
  ReplaceByNode(draft, node.outputs[0], std::move(reshape));
}

// The permutation of the users of `name`, if all are the same Transpose.
std::optional<Ints> PermOfUsers(const Draft& draft, const std::string& name) {
  const std::vector<const Node*> users = draft.Users(name);
  const std::optional<Ints> perm = users.empty() ? std::nullopt : PermOf(draft, users[0]);
  return std::ranges::all_of(users, [&](const Node* user) { return PermOf(draft, user) == perm; }) ? perm
                                                                                                   : std::nullopt;
}

void Hoist(Draft& draft, const Node& node, const std::vector<absl::string_view>& operators) {
  MergeTranspose(draft, node);
  for (const std::string& name : node.outputs) {
    const std::optional<Ints> perm = PermOfUsers(draft, name);
    const std::optional<AxisMap> map = perm ? AxisMapAmong(draft, &node, operators) : std::nullopt;
    if (const std::optional<AxisOrder> order = map ? OrderFromResults(*map, *perm) : std::nullopt) {
      return Reorder(draft, node, *map, *order);
    }
  }
}

}  // namespace

void SinkTransposes(Draft& draft, const Passage& passage) {
  draft.Sweep([&](const Node& node) {
    MergeTranspose(draft, node);
    if (const std::optional<Crossing> crossing = FindCrossing(draft, node, false, passage)) {
      Reorder(draft, node, crossing->map, OrderFromData(crossing->map, InversePerm(*PermOf(draft, crossing->mover))));
    }
  });
}

void SinkReshapes(Draft& draft, const Passage& passage) {
  draft.Sweep([&](const Node& node) {
    if (const std::optional<Crossing> crossing = FindCrossing(draft, node, true, passage)) {
      SinkReshape(draft, node, *crossing);
    }
  });
}

void HoistTransposes(Draft& draft, const std::vector<absl::string_view>& operators) {
  draft.Sweep([&](const Node& node) { Hoist(draft, node, operators); }, Draft::Direction::kBackward);
}

}  // namespace untwist::internal
