// Einsum.
#include "ir/ops/einsum.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "ir/ops/apply.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

// The labels of `term`, in which one dot stands for `hidden` axes.
absl::StatusOr<Ints> LabelsOf(absl::string_view term, int64_t hidden) {
  if (std::count(term.begin(), term.end(), '.') > 1) return Invalid("term ", Quoted(term), " has several ellipses");
  Ints labels;
  for (const char letter : term) {
    if (letter != '.' && !absl::ascii_isalpha(letter)) return Invalid("term ", Quoted(term), " is not made of letters");
    if (letter != '.') labels.push_back(letter);
    for (int64_t n = hidden; letter == '.' && n > 0; --n) labels.push_back(-n);
  }
  return labels;
}

absl::Status AddInput(absl::string_view term, const Shape& shape, Subscripts& equation) {
  ASSIGN_OR_RETURN(Ints labels, LabelsOf(term, std::ssize(shape) - std::ssize(term) + 1));
  if (labels.size() != shape.size()) return Invalid("term ", Quoted(term), " does not fit shape ", ToString(shape));
  for (size_t i = 0; i < labels.size(); ++i) {
    Dim& size = equation.sizes.try_emplace(labels[i], 1).first->second;
    const std::optional<Dim> both = Broadcast(size, shape[i]);
    if (!both) return Invalid("a label has sizes ", size.ToString(), " and ", shape[i].ToString());
    size = *both;
  }
  equation.inputs.push_back(std::move(labels));
  return absl::OkStatus();
}

// The output of an equation that has only `inputs`: the ellipsis, and the letters that occur once, in order.
std::string ImplicitOutput(absl::string_view inputs) {
  std::string output = ".";
  for (char letter = 'A'; letter <= 'z'; ++letter) {
    if (std::count(inputs.begin(), inputs.end(), letter) == 1) output += letter;
  }
  return output;
}

// The ranks of all inputs must be known.
absl::StatusOr<Subscripts> ReadEquation(const Call& call) {
  std::vector<Shape> shapes;
  for (const Value* input : call.inputs) shapes.push_back(*input->shape);
  return ReadSubscripts(call.node, shapes);
}

absl::StatusOr<Values> InferEinsum(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  for (const Value* input : call.inputs) {
    if (!input->shape) return Values{{type}};
  }
  ASSIGN_OR_RETURN(const Subscripts equation, ReadEquation(call));
  return Values{{type, SizesOf(equation, equation.output)}};
}

// Operand `input` with an axis for each of `labels`, which include its own.
Tensor SpreadOver(const Ints& labels, const Call& call, int input, const Subscripts& equation) {
  const Tensor& x = TensorAt(call, input);
  const Ints own = StridesOf(x.dims());
  Ints strides(labels.size());
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto place = std::find(labels.begin(), labels.end(), equation.inputs[input][axis]) - labels.begin();
    if (x.dims()[axis] != 1) strides[place] += own[axis];
  }
  return x.Strided(*ToInts(SizesOf(equation, labels)), strides);
}

// Two operands as a stack of matrix products.
absl::StatusOr<Tensors> Contract(const Call& call, const Subscripts& equation) {
  enum { kBatch, kRows, kColumns, kSummed };
  Ints groups[4];
  for (const auto& [label, size] : equation.sizes) {
    const auto has = [&label = label](const Ints& labels) { return std::ranges::count(labels, label) > 0; };
    groups[!has(equation.output)      ? kSummed
           : !has(equation.inputs[1]) ? kRows
           : !has(equation.inputs[0]) ? kColumns
                                      : kBatch]
        .push_back(label);
  }
  const auto joined = [&](std::initializer_list<int> order) {
    Ints labels;
    for (const int group : order) labels.insert(labels.end(), groups[group].begin(), groups[group].end());
    return labels;
  };
  const auto count = [&](int group) { return Product(SizesOf(equation, groups[group])).constant(); };
  const auto stack = [&](int input, int outer, int inner) {
    return SpreadOver(joined({kBatch, outer, inner}), call, input, equation)
        .Reshaped({count(kBatch), count(outer), count(inner)});
  };
  ASSIGN_OR_RETURN(const Tensor product, Apply("MatMul", {stack(0, kRows, kSummed), stack(1, kSummed, kColumns)}));
  const Ints labels = joined({kBatch, kRows, kColumns});
  Ints perm;
  for (const int64_t label : equation.output) perm.push_back(std::ranges::find(labels, label) - labels.begin());
  return Tensors{Transposed(product.Reshaped(*ToInts(SizesOf(equation, labels))), perm)};
}

// Spreads each operand over all labels, those of the result first, and sums the products.
absl::StatusOr<Tensors> EvaluateEinsum(const Call& call, const Values& outputs) {
  constexpr int64_t kMostProducts = int64_t{1} << 26;
  constexpr int64_t kMostContracted = int64_t{1} << 36;
  RETURN_IF_ERROR(RequireFloats(call));
  ASSIGN_OR_RETURN(const Subscripts equation, ReadEquation(call));
  Ints labels = equation.output;
  for (const auto& [label, size] : equation.sizes) {
    if (std::find(labels.begin(), labels.end(), label) == labels.end()) labels.push_back(label);
  }
  const Ints dims = *ToInts(SizesOf(equation, labels));
  const std::optional<int64_t> count = CountElements(dims);
  if (call.inputs.size() == 2 && count && *count <= kMostContracted) return Contract(call, equation);
  if (!count || *count > kMostProducts) return Unsupported("the sum has too many terms");
  std::vector<double> products(*count, 1);
  for (int input = 0; input < std::ssize(call.inputs); ++input) {
    const std::vector<double> factors = SpreadOver(labels, call, input, equation).To<double>();
    for (int64_t i = 0; i < *count; ++i) products[i] *= factors[i];
  }
  std::vector<double> sums(*CountElements(StaticDims(outputs[0])));
  for (int64_t i = 0; i < *count; ++i) sums[i / (*count / std::ssize(sums))] += products[i];
  return Tensors{Tensor::From(outputs[0].type, StaticDims(outputs[0]), sums)};
}

constexpr Op kEinsumOps[] = {{"Einsum", InferEinsum, EvaluateEinsum}};

}  // namespace

absl::StatusOr<Subscripts> ReadSubscripts(const Node& einsum, absl::Span<const Shape> shapes) {
  const std::string text = absl::StrReplaceAll(einsum.GetOr<std::string>("equation", ""), {{" ", ""}, {"...", "."}});
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits("->", 1));
  const std::vector<absl::string_view> terms = absl::StrSplit(sides.first, ',');
  if (terms.size() != shapes.size()) return Invalid("the equation has ", terms.size(), " operands");
  Subscripts equation;
  for (size_t i = 0; i < terms.size(); ++i) RETURN_IF_ERROR(AddInput(terms[i], shapes[i], equation));
  const int64_t hidden = equation.sizes.empty() ? 0 : -equation.sizes.begin()->first;
  ASSIGN_OR_RETURN(equation.output,
                   LabelsOf(absl::StrContains(text, "->") ? sides.second : ImplicitOutput(sides.first), hidden));
  for (const int64_t label : equation.output) {
    if (!equation.sizes.contains(label) || std::count(equation.output.begin(), equation.output.end(), label) > 1) {
      return Invalid("the result repeats a label, or has one that no operand has");
    }
  }
  return equation;
}

Shape SizesOf(const Subscripts& equation, const Ints& labels) {
  Shape shape;
  for (const int64_t label : labels) shape.push_back(equation.sizes.at(label));
  return shape;
}

absl::Span<const Op> EinsumOps() { return kEinsumOps; }

}  // namespace untwist::internal
