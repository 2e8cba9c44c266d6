#include "ir/attributes.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace untwist::internal {
namespace {

bool SameBits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

}  // namespace

bool SameValue(const Attribute::Value& a, const Attribute::Value& b) {
  const auto same = [&]<typename T>(const T& x) {
    const T& y = std::get<T>(b);
    if constexpr (std::is_same_v<T, Constant>) {
      return x.tensor == y.tensor;
    } else if constexpr (std::is_same_v<T, float>) {
      return SameBits(x, y);
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      return std::equal(x.begin(), x.end(), y.begin(), y.end(), SameBits);
    } else {
      return x == y;
    }
  };
  return a.index() == b.index() && std::visit(same, a);
}

bool SameAttributes(const Node& a, const Node& b) {
  return a.attributes.size() == b.attributes.size() &&
         std::all_of(a.attributes.begin(), a.attributes.end(), [&](const Attribute& attribute) {
           const Attribute* other = b.Find(attribute.name);
           return other != nullptr && SameValue(attribute.value, other->value);
         });
}

bool IsAll(const Node& node, absl::string_view attribute, int64_t value) {
  const Ints* values = node.Get<Ints>(attribute);
  return values == nullptr || std::ranges::count(*values, value) == std::ssize(*values);
}

bool IsFullyRead(const Node& node) {
  const auto is_read = [](const Attribute& attribute) {
    return !std::holds_alternative<std::monostate>(attribute.value) && attribute.extras.unknown.empty();
  };
  return node.overload.empty() && node.extras.unknown.empty() && std::ranges::all_of(node.attributes, is_read);
}

absl::Span<GraphPtr> SubgraphsIn(Attribute& attribute) {
  if (auto* one = std::get_if<GraphPtr>(&attribute.value)) return {one, 1};
  if (auto* many = std::get_if<std::vector<GraphPtr>>(&attribute.value)) return absl::MakeSpan(*many);
  return {};
}

Node WithArguments(Node node, const Function& function, const Node& call) {
  for (Attribute& attribute : std::exchange(node.attributes, {})) {
    if (auto* inner = std::get_if<GraphPtr>(&attribute.value); inner != nullptr && !attribute.reference) {
      Graph graph = **inner;
      for (Node& each : graph.nodes) each = WithArguments(std::move(each), function, call);
      *inner = std::make_shared<const Graph>(std::move(graph));
    }
    if (!attribute.reference) {
      node.attributes.push_back(std::move(attribute));
      continue;
    }
    const Attribute* given = call.Find(attribute.reference->name);
    const auto fallback = std::ranges::find(function.defaults, attribute.reference->name, &Attribute::name);
    if (given == nullptr && fallback == function.defaults.end()) continue;
    node.attributes.emplace_back(given != nullptr ? *given : *fallback).name = attribute.name;
  }
  return node;
}

}  // namespace untwist::internal
