#include "rules/language/language.h"

#include <algorithm>
#include <utility>

#include "rules/language/operator_names.h"

namespace untwist::internal {
namespace {

// A string is taken to be this long, since its length is not known before it is computed.
constexpr int64_t kStringBytes = 8;

int64_t EstimateBytes(DataType type, const Dim& size) {
  return type == DataType::kString ? size.constant() * kStringBytes : BytesOf(type, size.constant());
}

}  // namespace

int64_t ClassData::bytes() const { return EstimateBytes(type, size); }

void ClassData::NoteShape(uint32_t shape) {
  constexpr size_t kMostShapes = 4;
  if (shapes.size() < kMostShapes && std::ranges::find(shapes, shape) == shapes.end()) shapes.push_back(shape);
}

ClassData TensorAnalysis::Make(const EGraph& egraph, const Term& term, absl::Span<const Id> children, Id id) {
  switch (term.kind) {
    case Term::Kind::kInput:
      return {tables_.inputs[term.index].type, Product(tables_.inputs[term.index].shape), id};
    case Term::Kind::kConstant: {
      const auto [type, size] = described_.at(term.index);
      return {.type = type, .size = size, .root = id, .constant = term.index, .is_weight = true};
    }
    case Term::Kind::kSizes:
      return {DataType::kInt64, std::ssize(tables_.sizes[term.index]), id};
    case Term::Kind::kView:
      return MakeView(egraph.data(children[0]), term.index, id);
    case Term::Kind::kOperation:
      return MakeOperation(egraph, tables_.operations[term.index], children, id);
    default:
      return MakeResult(egraph.data(children[0]), static_cast<int>(term.index), id);
  }
}

ClassData TensorAnalysis::MakeView(const Data& child, LayoutId layout, Id id) {
  Data data{.type = child.type,
            .size = child.size,
            .root = id,
            .is_weight = child.is_weight,
            .is_rescaled = child.is_rescaled,
            .is_exact = child.is_exact};
  if (const std::optional<LayoutId> composed = Compose(child.layout, layout)) {
    data.root = child.root;
    data.layout = *composed;
  }
  if (child.constant) {
    data.constant = tables_.constants.Defer(
        {*child.constant}, child.bytes(),
        [&view = tables_.layouts[layout]](const Tensors& operands) { return Tensors{view.Apply(operands[0])}; });
  }
  return data;
}

ClassData TensorAnalysis::MakeOperation(const EGraph& egraph, const Operation& operation, absl::Span<const Id> children,
                                        Id id) {
  Data data{.root = id, .is_exact = operation.is_exact, .operators = OperatorNames(operation.name()).bits};
  if (operation.results() == 1) {
    data.type = operation.types.back();
    data.size = Product(operation.spelling.shapes.back());
  } else {
    data.tuple = &operation;
  }
  const auto is_weight = [&](Id child) { return egraph.data(child).is_weight; };
  data.is_weight = !operation.distinct && std::all_of(children.begin(), children.end(), is_weight);
  data.is_rescaled =
      data.is_weight && std::ranges::any_of(children, [&](Id child) { return egraph.data(child).is_rescaled; });
  if (!data.is_weight || !operation.IsEvaluable() || options_.never_folded.contains(operation.name())) return data;

  std::vector<ConstantId> operands;
  for (const Id child : children) {
    if (!egraph.data(child).constant) return data;
    operands.push_back(*egraph.data(child).constant);
  }
  int64_t bytes = 0;
  for (int port = operation.operands; port < operation.ports(); ++port) {
    bytes = std::max(bytes, EstimateBytes(operation.types[port], Product(operation.spelling.shapes[port])));
  }
  data.constant = tables_.constants.Defer(
      std::move(operands), bytes,
      [&operation, opset = opset()](const Tensors& values) { return operation.Evaluate(values, opset); });
  return data;
}

ClassData TensorAnalysis::MakeResult(const Data& tuple, int index, Id id) {
  const int port = tuple.tuple->operands + index;
  Data data{tuple.tuple->types[port], Product(tuple.tuple->spelling.shapes[port]), id};
  data.is_weight = tuple.is_weight;
  if (tuple.constant) {
    data.constant = tables_.constants.Defer({*tuple.constant}, data.bytes(),
                                            [index](const Tensors& results) { return Tensors{results[index]}; });
  }
  return data;
}

egraph::Merged TensorAnalysis::Merge(Data& into, Data from) {
  egraph::Merged merged;
  // A symmetric tensor has two layouts of one root. Either is true, so the one at hand stays, unless it is the root.
  if (from.root < into.root || (from.root == into.root && from.layout == kIdentity && into.layout != kIdentity)) {
    into.root = from.root;
    into.layout = from.layout;
    merged.into_changed = true;
  } else if (from.root != into.root) {
    merged.from_changed = true;
  }
  if (into.constant.has_value() != from.constant.has_value()) {
    (from.constant ? merged.into_changed : merged.from_changed) = true;
    if (from.constant) into.constant = from.constant;
  }
  for (const auto fact : {&Data::is_weight, &Data::is_rescaled, &Data::is_exact}) {
    if (into.*fact != from.*fact) (from.*fact ? merged.into_changed : merged.from_changed) = true;
    into.*fact |= from.*fact;
  }
  into.operators |= from.operators;
  for (const auto sites : {&Data::sites, &Data::sites_into}) {
    if ((into.*sites).size() < (from.*sites).size()) std::swap(into.*sites, from.*sites);
    std::ranges::copy(from.*sites, std::back_inserter(into.*sites));
  }
  for (const uint32_t shape : from.shapes) into.NoteShape(shape);
  return merged;
}

void TensorAnalysis::Modify(EGraph& egraph, Id id) {
  std::vector<Id>& members = members_[egraph.data(id).root];
  if (std::none_of(members.begin(), members.end(), [&](Id member) { return egraph.Find(member) == id; })) {
    members.push_back(id);
  }
}

std::optional<LayoutId> TensorAnalysis::Compose(LayoutId first, LayoutId second) const {
  const std::optional<LayoutId> composed = tables_.layouts.Then(first, second);
  if (!composed || first == kIdentity || second == kIdentity || composed == kIdentity) return composed;
  const auto rank = [&](LayoutId layout) { return tables_.layouts[layout].rank(); };
  const bool fits = rank(*composed) <= std::max({max_rank(), rank(first), rank(second)});
  return options_.composes && fits ? composed : std::nullopt;
}

absl::Span<const Id> TensorAnalysis::PastMembers(Id root) const {
  const auto found = members_.find(root);
  return found == members_.end() ? absl::Span<const Id>() : found->second;
}

}  // namespace untwist::internal
