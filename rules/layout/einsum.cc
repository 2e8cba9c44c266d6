// Einsum as the Views and the MatMul that it stands for, which layouts can move through.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "rules/language/build.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

struct Equation {
  std::vector<std::string> terms;  // The operands, then the result.
  std::map<char, Dim> sizes;

  Shape ShapeOf(absl::string_view labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes.at(label));
    return shape;
  }

  Dim SizeOf(absl::string_view labels) const { return Product(ShapeOf(labels)); }

  Layout Reordering(absl::string_view from, absl::string_view to) const {
    Ints perm;
    for (const char label : to) perm.push_back(static_cast<int64_t>(from.find(label)));
    return Layout::Transposing(ShapeOf(from), perm);
  }
};

// Nothing unless the result is spelled out, and each label is in two terms or more, once in each and with one size.
std::optional<Equation> ReadEquation(const Operation& einsum) {
  const std::string text =
      absl::StrReplaceAll(einsum.spelling.node.GetOr<std::string>("equation", ""), {{" ", ""}, {"->", ","}});
  Equation equation;
  equation.terms = absl::StrSplit(text, ',');
  if (std::ssize(equation.terms) != einsum.ports()) return std::nullopt;
  for (int port = 0; port < einsum.ports(); ++port) {
    const std::string& term = equation.terms[port];
    const Shape& shape = einsum.spelling.shapes[port];
    if (term.size() != shape.size() || Product(shape).is_unknown() || Product(shape) == 0) return std::nullopt;
    for (size_t i = 0; i < term.size(); ++i) {
      const bool pairs = term.find(term[i]) == i && std::ranges::count(text, term[i]) > 1;
      if (!absl::ascii_isalpha(term[i]) || !pairs) return std::nullopt;
      if (equation.sizes.try_emplace(term[i], shape[i]).first->second != shape[i]) return std::nullopt;
    }
  }
  return equation;
}

// The labels of `term` that `other` has, or lacks.
std::string Filter(std::string term, absl::string_view other, bool has) {
  std::erase_if(term, [&](char label) { return absl::StrContains(other, label) != has; });
  return term;
}

std::optional<Id> AddProduct(TensorEGraph& egraph, const Equation& equation, absl::Span<const Id> operands) {
  const std::string& left = equation.terms[0];
  const std::string& right = equation.terms[1];
  const std::string& result = equation.terms[2];
  const std::string batch = Filter(Filter(result, left, true), right, true);
  const std::string rows = Filter(result, right, false);
  const std::string columns = Filter(result, left, false);
  const std::string inner = Filter(left, result, false);
  const auto stack = [&](int port, const std::string& down, const std::string& across) {
    return Shaped{egraph.AddView(operands[port], equation.Reordering(equation.terms[port], batch + down + across)),
                  {equation.SizeOf(batch), equation.SizeOf(down), equation.SizeOf(across)}};
  };
  const auto product = AddNode(egraph, Node{"MatMul"}, {stack(0, rows, inner), stack(1, inner, columns)});
  if (!product) return std::nullopt;
  return egraph.AddView(product->front().id, equation.Reordering(batch + rows + columns, result));
}

void Lower(TensorEGraph& egraph, Id id, const Equation& equation, absl::Span<const Id> operands) {
  const std::optional<Id> lowered =
      operands.size() == 1 ? egraph.AddView(operands[0], equation.Reordering(equation.terms[0], equation.terms[1]))
                           : AddProduct(egraph, equation, operands);
  if (lowered) egraph.Union(id, *lowered);
}

bool CanLower(const TensorEGraph& egraph, const Operation* operation) {
  if (operation == nullptr || operation->op == nullptr || operation->name() != "Einsum") return false;
  return operation->operands <= 2 && IsFloat(operation->types.back()) &&
         CanRearrange(operation->types.back(), egraph.opset());
}

}  // namespace

Rule LowerEinsums() {
  return {"lower-einsums", 0, [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              for (const ENode node : egraph.Nodes(id)) {
                const Operation* einsum = egraph.OperationOf(node);
                const std::optional<Equation> equation =
                    CanLower(egraph, einsum) ? ReadEquation(*einsum) : std::nullopt;
                if (!equation || std::ssize(equation->sizes) > egraph.analysis().max_rank()) continue;
                const std::vector<Id> operands(node.children.begin(), node.children.end());
                actions.push_back([=](TensorEGraph& g) { Lower(g, id, *equation, operands); });
              }
            }
          }};
}

}  // namespace untwist::internal
