#include "extract/dag/reductions.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "extract/dag/cycles.h"
#include "extract/dag/needs.h"

namespace untwist::dag::internal {
namespace {

// Beyond this many children or rivals, a node is not compared with each.
constexpr int kMostPairs = 48;

constexpr int kMostInliningPasses = 16;

template <typename Predicate>
bool DropChildren(Draft::Node& node, const Predicate& drops) {
  const auto end = std::remove_if(node.children.begin(), node.children.end(), drops);
  const bool changed = end != node.children.end();
  node.children.erase(end, node.children.end());
  return changed;
}

std::vector<bool> RootFlags(const Draft& draft) {
  std::vector<bool> is_root(draft.classes.size());
  for (const int root : draft.roots) is_root[root] = true;
  return is_root;
}

// Replaces each of `nodes`, which are of the class `parent`, that uses `eclass` by its product with `options`.
void Multiply(std::vector<Draft::Node>& nodes, int parent, int eclass, const std::vector<Draft::Node>& options,
              Origins& origins) {
  const auto users = std::stable_partition(nodes.begin(), nodes.end(), [&](const Draft::Node& node) {
    return !std::ranges::binary_search(node.children, eclass);
  });
  std::vector<Draft::Node> products;
  for (auto user = users; user != nodes.end(); ++user) {
    DropChildren(*user, [&](int child) { return child == eclass; });
    for (const Draft::Node& option : options) {
      if (std::ranges::binary_search(option.children, parent)) continue;
      Draft::Node& product = products.emplace_back();
      product.cost = user->cost + option.cost;
      product.origin = origins.Join(user->origin, option.origin);
      std::ranges::set_union(user->children, option.children, std::back_inserter(product.children));
    }
  }
  nodes.erase(users, nodes.end());
  std::ranges::move(products, std::back_inserter(nodes));
}

bool IsProductSmall(const std::vector<Draft::Node>& nodes, int eclass, const std::vector<Draft::Node>& options) {
  constexpr size_t kMostNodes = 256;
  constexpr size_t kMostNewEdges = 16;
  if (nodes.size() > kMostNodes) return false;
  size_t users = 0;
  size_t user_edges = 0;
  size_t option_edges = 0;
  for (const Draft::Node& node : nodes) {
    if (!std::ranges::binary_search(node.children, eclass)) continue;
    ++users;
    user_edges += node.children.size();
  }
  for (const Draft::Node& option : options) option_edges += option.children.size();
  const size_t edges = (user_edges - users) * options.size() + option_edges * users;
  return users * options.size() <= users + options.size() && edges <= user_edges + option_edges + kMostNewEdges &&
         edges <= kMostNodes;
}

}  // namespace

bool DropUnderivable(const Instance& instance, Draft& draft, Budget& /*budget*/) {
  const Derivation trees = Derive(instance, instance.costs(), Combine::kSum);
  const auto is_free = [&](int eclass) { return trees.values[eclass] == 0; };
  const auto is_missing = [&](int eclass) { return trees.best[eclass] == kNone; };
  bool changed = std::erase_if(draft.roots, is_free) > 0;
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    std::vector<Draft::Node>& nodes = draft.classes[eclass];
    if (is_free(eclass)) draft.taken.push_back(nodes[trees.best[eclass] - instance.begin(eclass)].origin);
    changed |=
        std::erase_if(nodes, [&](const auto& node) { return std::ranges::any_of(node.children, is_missing); }) > 0;
    for (Draft::Node& node : nodes) changed |= DropChildren(node, is_free);
  }
  return changed;
}

bool DropImplied(const Instance& instance, Draft& draft, Budget& budget) {
  const Needs needs(instance, Derive(instance, instance.costs(), Combine::kMax).order, budget);
  bool changed = false;
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    changed |= std::erase_if(draft.classes[eclass], [&](const Draft::Node& node) {
                 return std::ranges::any_of(node.children, [&](int child) { return needs.Has(child, eclass); });
               }) > 0;
    for (Draft::Node& node : draft.classes[eclass]) {
      if (node.children.size() < 2 || node.children.size() > kMostPairs) continue;
      const auto children = node.children;
      changed |= DropChildren(node, [&](int child) {
        return std::ranges::any_of(children, [&](int other) { return other != child && needs.Has(other, child); });
      });
    }
  }
  const std::vector<bool> is_root = RootFlags(draft);
  for (const int needed : needs.Of(instance.roots())) {
    if (is_root[needed]) continue;
    draft.roots.push_back(needed);
    changed = true;
  }
  return changed;
}

bool FreeRoots(const Instance& instance, Draft& draft, Budget& /*budget*/) {
  std::vector<bool> is_root = RootFlags(draft);
  bool changed = false;
  for (size_t i = 0; i < draft.roots.size(); ++i) {
    std::vector<Draft::Node>& nodes = draft.classes[draft.roots[i]];
    const double least = std::ranges::min_element(nodes, {}, &Draft::Node::cost)->cost;
    for (Draft::Node& node : nodes) node.cost -= least;
    draft.paid += least;
    changed |= least > 0;
    for (const int child : nodes[0].children) {
      const auto has_child = [&](const Draft::Node& node) { return std::ranges::binary_search(node.children, child); };
      if (is_root[child] || !std::ranges::all_of(nodes, has_child)) continue;
      draft.roots.push_back(child);
      is_root[child] = changed = true;
    }
  }
  const std::vector<int> components = Components(instance);
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    for (Draft::Node& node : draft.classes[eclass]) {
      changed |=
          DropChildren(node, [&](int child) { return is_root[child] && components[child] != components[eclass]; });
    }
  }
  return changed;
}

bool Inline(const Instance& instance, Draft& draft, Budget& budget) {
  const std::vector<bool> is_root = RootFlags(draft);
  std::vector<std::vector<int>> parents(instance.classes());  // With repeats, and some that no longer are.
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    for (const int user : instance.users(eclass)) parents[eclass].push_back(instance.class_of(user));
  }
  std::vector<bool> is_gone(instance.classes());
  bool changed = false;
  // Along a chain, each class would take over the nodes of all those below it.
  const int64_t end = budget.spent() + kMostInliningPasses * instance.size();
  for (const int eclass : Derive(instance, instance.costs(), Combine::kMax).order) {
    if (budget.spent() > end || budget.IsOver()) break;
    std::vector<int>& users = parents[eclass];
    std::erase_if(users, [&](int parent) { return is_gone[parent] || parent == eclass; });
    std::ranges::sort(users);
    users.erase(std::unique(users.begin(), users.end()), users.end());
    const std::vector<Draft::Node>& options = draft.classes[eclass];
    const bool is_alias = options.size() == 1 && options[0].cost == 0;
    const auto is_small = [&](int parent) { return IsProductSmall(draft.classes[parent], eclass, options); };
    if (!(is_alias || (users.size() == 1 && !is_root[eclass])) || !std::ranges::all_of(users, is_small)) continue;
    if (is_root[eclass] && !std::ranges::all_of(options[0].children, [&](int child) { return is_root[child]; }))
      continue;
    for (const int parent : users) {
      Multiply(draft.classes[parent], parent, eclass, options, draft.origins);
      budget.Spend(std::ssize(draft.classes[parent]));
      for (const Draft::Node& option : options) {
        for (const int child : option.children) parents[child].push_back(parent);
      }
    }
    if (is_root[eclass]) draft.taken.push_back(options[0].origin);
    is_gone[eclass] = changed = true;
  }
  std::erase_if(draft.roots, [&](int root) { return is_gone[root]; });
  return changed;
}

bool DropDominated(const Instance& instance, Draft& draft, Budget& budget) {
  const Derivation trees = Derive(instance, instance.costs(), Combine::kSum);
  const auto replaces = [&](int a, int b) {
    double cost = instance.cost(a);
    for (const int child : instance.children(a)) {
      if (cost > instance.cost(b)) break;
      if (!std::ranges::binary_search(instance.children(b), child)) cost += trees.values[child];
    }
    return cost <= instance.cost(b);
  };
  bool changed = false;
  std::vector<int> order;
  std::vector<int> kept;
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    const int first = instance.begin(eclass);
    if (instance.end(eclass) - first < 2) continue;
    order.resize(instance.end(eclass) - first);
    std::iota(order.begin(), order.end(), first);
    // The trees are made of best nodes, so those come first, and stay.
    std::ranges::sort(order, {}, [&](int node) {
      return std::tuple(node != trees.best[eclass], instance.cost(node), instance.children(node).size(), node);
    });
    kept.clear();
    for (const int node : order) {
      const auto rivals = kept.begin() + std::min<size_t>(kept.size(), kMostPairs);
      if (std::none_of(kept.begin(), rivals, [&](int rival) { return replaces(rival, node); })) kept.push_back(node);
      budget.Spend(std::min<size_t>(kept.size(), kMostPairs) / 4);
    }
    if (kept.size() == order.size()) continue;
    std::vector<Draft::Node> nodes;
    for (const int node : kept) nodes.push_back(std::move(draft.classes[eclass][node - first]));
    draft.classes[eclass] = std::move(nodes);
    changed = true;
  }
  return changed;
}

}  // namespace untwist::dag::internal
