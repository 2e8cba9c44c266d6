// Einsum as the Views and the MatMul that it stands for, which layouts can move through.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "rules/equations.h"

namespace untwist::internal {
namespace {

struct Subscripts {
  std::vector<std::string> terms;  // The operands, then the result.
  std::map<char, Dim> sizes;

  Shape ShapeOf(absl::string_view term) const {
    Shape shape;
    for (const char label : term) shape.push_back(sizes.at(label));
    return shape;
  }

  Dim SizeOf(absl::string_view term) const { return Product(ShapeOf(term)); }

  Layout Reordering(absl::string_view from, absl::string_view to) const {
    Ints perm;
    for (const char label : to) perm.push_back(static_cast<int64_t>(from.find(label)));
    return Layout::Transposing(ShapeOf(from), perm);
  }
};

// Nothing unless the result is spelled out, and each label is in two terms or more, once in each and with one size.
std::optional<Subscripts> ReadSubscripts(const Operation& einsum) {
  const std::string text =
      absl::StrReplaceAll(einsum.spelling.node.GetOr<std::string>("equation", ""), {{" ", ""}, {"->", ","}});
  Subscripts labels;
  labels.terms = absl::StrSplit(text, ',');
  if (std::ssize(labels.terms) != einsum.ports()) return std::nullopt;
  for (int port = 0; port < einsum.ports(); ++port) {
    const std::string& term = labels.terms[port];
    const Shape& shape = einsum.spelling.shapes[port];
    if (term.size() != shape.size() || Product(shape).is_unknown() || Product(shape) == 0) return std::nullopt;
    for (size_t i = 0; i < term.size(); ++i) {
      const bool pairs = term.find(term[i]) == i && std::ranges::count(text, term[i]) > 1;
      if (!absl::ascii_isalpha(term[i]) || !pairs) return std::nullopt;
      if (labels.sizes.try_emplace(term[i], shape[i]).first->second != shape[i]) return std::nullopt;
    }
  }
  return labels;
}

// The labels of `term` that `other` has, or lacks.
std::string Filter(std::string term, absl::string_view other, bool has) {
  std::erase_if(term, [&](char label) { return absl::StrContains(other, label) != has; });
  return term;
}

std::optional<Id> AddProduct(TensorEGraph& egraph, const Subscripts& labels, absl::Span<const Id> operands) {
  const std::string& left = labels.terms[0];
  const std::string& right = labels.terms[1];
  const std::string& result = labels.terms[2];
  const std::string batch = Filter(Filter(result, left, true), right, true);
  const std::string rows = Filter(result, right, false);
  const std::string columns = Filter(result, left, false);
  const std::string inner = Filter(left, result, false);
  const auto stack = [&](int port, const std::string& down, const std::string& across) {
    return Shaped{egraph.AddView(operands[port], labels.Reordering(labels.terms[port], batch + down + across)),
                  {labels.SizeOf(batch), labels.SizeOf(down), labels.SizeOf(across)}};
  };
  const auto product = AddNode(egraph, {{"MatMul"}, {stack(0, rows, inner), stack(1, inner, columns)}});
  if (!product) return std::nullopt;
  return egraph.AddView(*product, labels.Reordering(batch + rows + columns, result));
}

std::optional<Rule::Action> Lowered(Match& match) {
  const Operation& einsum = match.operation();
  const bool can_lower =
      einsum.operands <= 2 && IsFloat(match.type()) && CanRearrange(match.type(), match.egraph.opset());
  const std::optional<Subscripts> labels = can_lower ? ReadSubscripts(einsum) : std::nullopt;
  if (!labels || std::ssize(labels->sizes) > match.egraph.analysis().max_rank()) return std::nullopt;
  return [labels = *labels, id = match.id, operands = match.steps[0]->operands](TensorEGraph& g) {
    const std::optional<Id> lowered = labels.terms.size() == 2
                                          ? g.AddView(operands[0], labels.Reordering(labels.terms[0], labels.terms[1]))
                                          : AddProduct(g, labels, operands);
    if (lowered) g.Union(id, *lowered);
  };
}

}  // namespace

Equations Einsums() { return {Equation("lower-einsums", "Einsum(x, y?)").Then(Lowered).Rounds(Rounding::kOfSums)}; }

}  // namespace untwist::internal
