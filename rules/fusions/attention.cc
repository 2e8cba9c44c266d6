// Finds attention, from the product with the values up to the product of queries and keys.
#include "rules/fusions/attention.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rules/fusions/fusions.h"

namespace untwist::internal {
namespace {

using Step = IndexSpace::Step;

constexpr int kMostSteps = 256;     // For one product, so that a sum of many terms takes no long search.
constexpr int kLongestChain = 10;   // Of operators between the two products.
constexpr int kMostStripped = 4;    // Scales and Expands of one operand.
constexpr size_t kMostChoices = 3;  // Of the indices that are heads.

class Finder {
 public:
  Finder(const TensorEGraph& egraph, DataType type) : egraph_(egraph), type_(type) {}

  std::vector<Attention> Find(const Step& product, int weights) && {
    const Attention start = {.space = product.space,
                             .result = product.result,
                             .values = product.operands[1 - weights],
                             .positions = product.acted_on};
    FromWeights(start, product.operands[weights], kLongestChain);
    return std::move(found_);
  }

 private:
  std::optional<double> NumberOf(const Indexed& x) const {
    const std::optional<Tensor> value = x.indices.empty() ? egraph_.ValueOf(x.id) : std::nullopt;
    return value ? std::optional(value->To<double>()[0]) : std::nullopt;
  }

  bool HasType(const Indexed& x) const { return egraph_.data(x.id).type == type_; }

  // Whether a score of this size stands for no score at all.
  bool IsMasked(double score) const { return score <= (type_ == DataType::kFloat16 ? -65504 : -1e9); }

  // The steps that give `x`, but for those that would round it more coarsely than the operator does.
  std::vector<Step> Sources(const Attention& attention, const Indexed& x, absl::string_view names, int length) {
    const bool is_fine = HasType(x) || egraph_.data(x.id).type == DataType::kFloat32;
    return is_fine && length > 0 && ++steps_ <= kMostSteps ? attention.space.Sources(x, names) : std::vector<Step>();
  }

  // Where(IsNaN(x), 0, x), with which PyTorch clears a row that is wholly masked.
  bool ClearsNan(const Step& where) const {
    if (NumberOf(where.operands[1]) != 0) return false;
    std::vector<Step> tests = where.space.Sources(where.operands[0], "IsNaN");
    return std::ranges::any_of(tests,
                               [&](Step& test) { return test.space.AreSame(test.operands[0], where.operands[2]); });
  }

  void FromWeights(Attention attention, const Indexed& x, int length) {
    for (const Step& step : Sources(attention, x, "Softmax|Cast|Where", length)) {
      attention.space = step.space;
      if (step.operation->name() != "Softmax") {
        if (step.operands.size() == 1 || ClearsNan(step)) FromWeights(attention, step.operands.back(), length - 1);
      } else if (std::ranges::is_permutation(step.space.Leaves(step.acted_on),
                                             step.space.Leaves(attention.positions))) {
        attention.weights = step.result;
        attention.is_widened = !HasType(x);
        FromScores(attention, step.operands[0], length - 1);
      }
    }
  }

  // The Softmax reads `x * attention.scale`, and the masks.
  void FromScores(const Attention& above, const Indexed& x, int length) {
    for (const Step& step : Sources(above, x, "MatMul|Mul|Div|Add|Sub|Where|Max|Cast", length)) {
      for (int port = 0; port < std::ssize(step.operands); ++port) {
        Attention attention = above;
        attention.space = step.space;
        if (step.operation->name() == "MatMul") {
          Finish(std::move(attention), step, port);
        } else if (Passes(attention, step, port)) {
          FromScores(attention, step.operands[port], length - 1);
        }
      }
    }
  }

  // Notes what `step` does to the scores, if they can be its operand `port`.
  bool Passes(Attention& attention, const Step& step, int port) const {
    const std::string& name = step.operation->name();
    if (name == "Cast") return true;
    if (step.operands.size() != (name == "Where" ? 3 : 2) || (port == 0 && name == "Where")) return false;
    if (port == 1 && IsAmong(name, "Div|Sub")) return false;
    const Indexed& other = step.operands[name == "Where" ? 3 - port : 1 - port];
    const std::optional<double> number = NumberOf(other);
    if (IsAmong(name, "Mul|Div")) {
      if (number) attention.scale *= name == "Mul" ? *number : 1 / *number;
      if (!number) attention.temperatures.emplace_back(name, other);
      return number || HasType(other);
    }
    if (!attention.temperatures.empty()) return false;
    if (IsAmong(name, "Add|Sub")) {
      attention.masks.push_back({other, name == "Add" ? attention.scale : -attention.scale});
      return HasType(other) && std::isnormal(attention.scale);
    }
    if (!number || !IsMasked(*number * attention.scale)) return false;
    if (name == "Where") attention.masks.push_back({step.operands[0], *number * attention.scale, port == 1});
    return name == "Where" || attention.scale > 0;
  }

  // Takes the Expands off `x`, and its scales too if `is_scaled`.
  void Strip(Attention& attention, Indexed& x, bool is_scaled) const {
    const auto takes = [&](const Step& step) {
      const Axes& axes = step.operation->signature->axes;
      if (step.operation->name() == "Expand") {
        if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.kind != Axis::Kind::kFree; })) return false;
        const Indices copies = Without(step.space.Leaves(x.indices), step.space.Leaves(step.operands[0].indices));
        attention.repeated = Joined({attention.repeated, copies});
        x = step.operands[0];
        return true;
      }
      const bool is_product = step.operation->name() == "Mul";
      const int port = is_product && NumberOf(step.operands[0]) ? 1 : 0;
      const double number = NumberOf(step.operands[1 - port]).value_or(0);
      if (!(number > 0) || !std::isnormal(number)) return false;
      attention.scale *= is_product ? number : 1 / number;
      x = step.operands[port];
      return true;
    };
    for (int count = 0; count < kMostStripped; ++count) {
      const std::vector<Step> steps = attention.space.Sources(x, is_scaled ? "Expand|Mul|Div" : "Expand");
      const auto taken = std::ranges::find_if(steps, takes);
      if (taken == steps.end()) return;
      attention.space = taken->space;
    }
  }

  void Finish(Attention attention, const Step& product, int keys) {
    attention.keys = product.operands[keys];
    attention.queries = product.operands[1 - keys];
    attention.depth = product.acted_on;
    const IndexSpace& space = attention.space;
    const auto has = [&](const Indices& whole, const Indices& part) {
      return Without(space.Leaves(part), space.Leaves(whole)).empty();
    };
    const auto is_alike_for_all_keys = [&](const Indexed& x) {
      return Among(space.Leaves(x.indices), space.Leaves(attention.positions)).empty();
    };
    const Indices& scores = attention.weights.indices;
    const Indices products = Joined({scores, attention.depth});
    bool fits = HasType(attention.keys) && has(attention.keys.indices, attention.positions) &&
                is_alike_for_all_keys(attention.queries) && has(products, attention.keys.indices) &&
                has(products, attention.queries.indices) &&
                has(Joined({attention.result.indices, attention.positions}), attention.values.indices);
    for (const Attention::Mask& mask : attention.masks) fits &= has(scores, mask.value.indices);
    for (const auto& [op, x] : attention.temperatures) fits &= has(scores, x.indices) && is_alike_for_all_keys(x);
    if (!fits) return;
    Strip(attention, attention.queries, true);
    attention.repeated.clear();
    Strip(attention, attention.keys, true);
    Strip(attention, attention.values, false);
    if (attention.scale > 1e-30 && attention.scale < 1e30) found_.push_back(std::move(attention));
  }

  const TensorEGraph& egraph_;
  DataType type_;
  int steps_ = 0;
  std::vector<Attention> found_;
};

// Any indices will do as the heads. These let the operator read or write a layout that is there already: the third
// axis from the end of the scores, or what comes between the sequence and the depth.
std::vector<Indices> ChoicesOfHeads(const TensorEGraph& egraph, Attention& attention) {
  IndexSpace& space = attention.space;
  const auto leaves = [&](const Indexed& x) { return space.Leaves(x.indices); };
  const auto outer = [&] { return Without(leaves(attention.weights), space.Leaves(attention.positions)); };
  std::vector<Indices> choices;
  const auto choose = [&](const Indices& heads) {
    const Indices ordered = Among(outer(), space.Leaves(heads));
    const auto is_same = [&](const Indices& other) { return space.Leaves(other) == ordered; };
    if (!ordered.empty() && space.SizeOf(ordered).is_constant() && choices.size() < kMostChoices &&
        std::ranges::none_of(choices, is_same)) {
      choices.push_back(ordered);
    }
  };
  for (const uint32_t index : egraph.data(attention.weights.id).shapes) {
    const Shape& shape = egraph.tables().sizes[index];
    const auto groups = shape.size() > 3 ? space.Cut(attention.weights.indices, shape) : std::nullopt;
    if (groups) choose(groups->end()[-3]);
  }
  for (const Indexed* x : {&attention.result, &attention.values}) {
    for (const Id member : egraph.Family(x->id)) {
      const std::optional<Indexed> viewed = space.Viewed(*x, member);
      const Indices rows = Without(outer(), Joined({leaves(attention.values), space.Leaves(attention.repeated)}));
      const Indices sequence = x == &attention.result ? rows : space.Leaves(attention.positions);
      const Indices order = viewed ? leaves(*viewed) : Indices();
      if (sequence.empty() || order.empty() || std::ranges::count(leaves(attention.weights), order.back()) > 0)
        continue;
      const Indices after(std::ranges::find(order, sequence.back()), order.end());
      choose(Joined({Without(after, sequence), x == &attention.values ? attention.repeated : Indices()}));
    }
  }
  if (choices.empty()) choices.emplace_back();
  return choices;
}

void FuseAt(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const DataType type = site.operation->types[0];
  // The operator keeps its scale in float32.
  for (int weights = 0; weights < 2 && IsFloat(type) && BitsOf(type) <= 32; ++weights) {
    const std::optional<Step> product = IndexSpace::Start(egraph, site, 1 - weights);
    for (Attention& attention : product ? Finder(egraph, type).Find(*product, weights) : std::vector<Attention>()) {
      Offers::Key key = Offers::OfFamilies(
          egraph, {attention.result.id, attention.queries.id, attention.keys.id, attention.values.id});
      for (const Attention::Mask& mask : attention.masks) key.push_back(egraph.data(mask.value.id).root);
      if (!offers.Admit(key, false)) continue;
      for (const Indices& heads : ChoicesOfHeads(egraph, attention)) {
        actions.push_back([attention, heads](TensorEGraph& g) { AddAttention(g, attention, heads); });
      }
    }
  }
}

bool WantsAttention(const TensorEGraph& egraph) {
  return IsWanted(egraph, "Attention") || IsWanted(egraph, kMultiHeadAttention);
}

}  // namespace

Rule FuseAttention() { return OnEverySite("fuse-attention", "MatMul", WantsAttention, FuseAt); }

}  // namespace untwist::internal
