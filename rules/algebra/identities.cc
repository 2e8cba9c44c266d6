// Operators that leave an operand as it is.
#include <algorithm>
#include <cmath>

#include "ir/ops/numeric.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

bool IsIdentity(const Operation& operation) {
  if (!operation.signature || operation.results() != 1 || operation.operands == 0) return false;
  // A Cast within a float8 type saturates infinity.
  const DataType type = operation.types.front();
  if (type != operation.types.back() || (IsFloat(type) && BitsOf(type) <= 8)) return false;
  const std::string& name = operation.name();
  if (name == "Concat" || name == "Split") return operation.operands == 1;

  // These copy along every axis that is free and that the operand has. A Dropout has a signature only outside training.
  constexpr absl::string_view kCopies[] = {"Identity", "Cast", "Dropout", "Expand", "Tile", "Slice", "Pad"};
  return std::ranges::find(kCopies, name) != std::end(kCopies) &&
         std::ranges::all_of(operation.signature->axes, [](const Axis& axis) {
           return axis.kind == Axis::Kind::kFree && axis.sizes.front() == axis.sizes.back();
         });
}

// Whether the class is a constant that holds only `value`. Of floats, 0 and -0 differ.
bool IsAll(const TensorEGraph& egraph, Id id, double value) {
  constexpr int64_t kMostElements = 1 << 16;
  const ClassData& data = egraph.data(id);
  if (!data.constant || !IsReal(data.type) || data.size.constant() > kMostElements) return false;
  const std::optional<Tensor> tensor = egraph.ValueOf(id);
  return tensor && std::ranges::all_of(tensor->To<double>(), [&](double element) {
           return element == value && (!IsFloat(data.type) || std::signbit(element) == std::signbit(value));
         });
}

// The operand on `port` is the result, apart from broadcasting, if that on `other` holds only `value`.
struct Neutral {
  absl::string_view op;
  int port;
  int other;
  double value;
};

// Adding 0 would turn -0 into 0.
constexpr Neutral kNeutrals[] = {
    {"Mul", 0, 1, 1}, {"Mul", 1, 0, 1}, {"Div", 0, 1, 1}, {"Add", 0, 1, -0.0}, {"Add", 1, 0, -0.0}, {"Sub", 0, 1, 0},
    {"And", 0, 1, 1}, {"And", 1, 0, 1}, {"Or", 0, 1, 0},  {"Or", 1, 0, 0},     {"Where", 1, 0, 1},  {"Where", 2, 0, 0},
};

bool IsNeutral(const TensorEGraph& egraph, const Site& site, const Neutral& neutral) {
  if (site.operation->name() != neutral.op) return false;
  const auto spans = [&](const Axis& axis) { return axis.sizes[neutral.port] == axis.sizes.back(); };
  return std::ranges::all_of(site.operation->signature->axes, spans) &&
         IsAll(egraph, site.ports[neutral.other], neutral.value);
}

}  // namespace

Rule DropNeutrals() {
  return {"drop-neutrals", 0, [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const int index : egraph.SitesAt(classes)) {
              const Site& site = egraph.site(index);
              for (const Neutral& neutral : kNeutrals) {
                if (!IsNeutral(egraph, site, neutral)) continue;
                actions.push_back(
                    [id = site.ports.back(), x = site.ports[neutral.port]](TensorEGraph& g) { g.Union(id, x); });
              }
            }
          }};
}

Rule DropIdentities() {
  return {"drop-identities", 0, [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              for (const ENode node : egraph.Nodes(id)) {
                const Operation* operation = egraph.OperationOf(node);
                if (operation == nullptr || !IsIdentity(*operation) || node.children[0] == id) continue;
                actions.push_back([id, operand = node.children[0]](TensorEGraph& g) { g.Union(id, operand); });
              }
            }
          }};
}

}  // namespace untwist::internal
