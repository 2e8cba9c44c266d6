#include "rules/match/pattern.h"

#include <algorithm>
#include <utility>

#include "ir/attributes.h"
#include "ir/ops/schema.h"

namespace untwist::internal {
namespace {

const std::string& TextOf(const Expression& part) {
  return part.call() != nullptr ? part.call()->text : part.variable()->name;
}

// Arithmetic with more of either is matched as it is written, since each order of the leaves is tried.
constexpr size_t kMostLeaves = 6;
constexpr size_t kMostTerms = 32;

Polynomial LeafOf(const Expression& part, std::vector<Expression>& leaves) {
  const auto is_same = [&](const Expression& leaf) {
    return part.value.index() == leaf.value.index() && TextOf(leaf) == TextOf(part);
  };
  const auto index = static_cast<Id>(std::ranges::find_if(leaves, is_same) - leaves.begin());
  if (index == leaves.size()) leaves.push_back(part);
  return {{{{index, 2}}, 1}};
}

// `part` as a polynomial over `leaves`, to which it adds. What is none itself, as x + y is under a root, is a leaf.
Polynomial PolynomialOf(const Expression& part, std::vector<Expression>& leaves) {
  if (const auto* number = std::get_if<double>(&part.value)) return {{{}, *number}};
  const Expression::Call* call = part.call();
  if (call == nullptr || !IsAmong(call->node.op, kArithmetic.text)) return LeafOf(part, leaves);
  const Expression &left = call->operands.front(), &right = call->operands.back();
  const Polynomial a = PolynomialOf(left, leaves), b = &left == &right ? a : PolynomialOf(right, leaves);
  for (int cut = 0; cut < 4; ++cut) {
    const auto side = [&](const Expression& operand, const Polynomial& whole, bool is_leaf) {
      return is_leaf && operand.call() != nullptr ? LeafOf(operand, leaves) : whole;
    };
    std::optional<Polynomial> whole =
        Arithmetic(call->node.op, side(left, a, (cut & 2) != 0), side(right, b, (cut & 1) != 0));
    if (whole && whole->size() <= kMostTerms) return *std::move(whole);
  }
  return LeafOf(part, leaves);
}

// The same over those of `leaves` that it uses, which keep their order.
Polynomial Compacted(const Polynomial& polynomial, std::vector<Expression>& leaves) {
  std::map<Id, Id> numbers;
  for (const auto& term : polynomial) {
    for (const auto& factor : term.first) numbers[factor.first];
  }
  std::vector<Expression> used;
  for (auto& [leaf, number] : numbers) number = static_cast<Id>(used.size()), used.push_back(leaves[leaf]);
  leaves = std::move(used);
  Polynomial compact;
  for (const auto& [factors, coefficient] : polynomial) {
    Monomial monomial = factors;
    for (auto& factor : monomial) factor.first = numbers[factor.first];
    compact[monomial] = coefficient;
  }
  return compact;
}

// Adds the shapes in which the operators of `cut` read `leaf`.
void AddShapes(const TensorEGraph& egraph, const Cut& cut, Id leaf, std::vector<Shape>& shapes) {
  for (size_t port = 0; port < cut.operands.size(); ++port) {
    const Cut& operand = *cut.operands[port];
    if (!operand.node && operand.id == leaf) shapes.push_back(egraph.OperationOf(*cut.node)->spelling.shapes[port]);
    AddShapes(egraph, operand, leaf, shapes);
  }
}

// Whether `application` is letter for letter how the e-node is spelled, which saves describing it.
bool IsAsSpelled(const Application& application, const Operation& operation, absl::Span<const Id> children) {
  const Spelling& spelling = operation.spelling;
  bool is_same = operation.signature && application.results == operation.results() &&
                 application.inputs.size() == spelling.operands.size() &&
                 SameAttributes(application.node, spelling.node);
  for (int i = 0; is_same && i < std::ssize(application.inputs); ++i) {
    const auto* port = std::get_if<Spelling::Port>(&spelling.operands[i]);
    is_same = port != nullptr && port->index == i && application.inputs[i].id == children[i] &&
              application.inputs[i].shape == spelling.shapes[i];
  }
  return is_same;
}

// The result of `application`, if that is `step`.
std::optional<Shaped> Confirm(const TensorEGraph& egraph, Application application, const Match::Step& step,
                              int result) {
  const Operation* operation = step.node ? egraph.OperationOf(*step.node) : nullptr;
  if (step.is_swapped) std::ranges::reverse(application.inputs);
  if (operation != nullptr && IsAsSpelled(application, *operation, step.node->children)) {
    return Shaped{step.id, operation->spelling.shapes[operation->operands + result]};
  }
  std::optional<Described> described = Describe(egraph, std::move(application));
  if (!described || described->layout.has_value() != (operation == nullptr)) return std::nullopt;
  const auto is_child = [&](const Shaped& operand, Id child) {
    if (!operand.literal) return operand.id == child;
    return egraph.data(child).size == operand.literal->size() &&
           egraph.ValueOf(child) == operand.literal->Reshaped({operand.literal->size()});
  };
  described->operation.is_exact = operation != nullptr && operation->is_exact;
  const Id source = described->operands[0].id;
  const bool holds = operation == nullptr
                         ? source != egraph::kNoId && egraph.FindView(source, *described->layout) == step.id
                         : described->operation == *operation &&
                               std::ranges::equal(described->operands, step.node->children, is_child);
  return holds ? std::optional(Shaped{step.id, described->results[result].shape}) : std::nullopt;
}

// Arithmetic is the same polynomial however its leaves broadcast, so it only remains to confirm what was written.
std::optional<Shaped> ConfirmCut(const TensorEGraph& egraph, const Cut& cut, const std::vector<Shaped>& leaves) {
  if (!cut.node) return cut.leaves.empty() ? Shaped{cut.id} : *std::ranges::find(leaves, cut.id, &Shaped::id);
  Application application = {egraph.OperationOf(*cut.node)->spelling.node};
  for (const Cut* operand : cut.operands) {
    std::optional<Shaped> input = ConfirmCut(egraph, *operand, leaves);
    if (!input) return std::nullopt;
    application.inputs.push_back(*std::move(input));
  }
  return Confirm(egraph, std::move(application), {cut.id, cut.node}, 0);
}

}  // namespace

std::optional<double> Match::Number(const std::string& variable) const {
  const Shaped& value = values.at(variable);
  const bool is_number =
      Product(value.shape) == 1 && (IsFloat(value.TypeIn(egraph)) || IsInteger(value.TypeIn(egraph)));
  const std::optional<Tensor> tensor = is_number ? value.ValueIn(egraph) : std::nullopt;
  return tensor ? std::optional(tensor->To<double>()[0]) : std::nullopt;
}

std::optional<Application> Instantiate(const TensorEGraph& egraph, const Expression::Call& call,
                                       const Bindings& bindings,
                                       absl::FunctionRef<std::optional<Shaped>(size_t operand)> build) {
  Application application = {call.node, std::vector<Shaped>(call.operands.size()), call.results};
  for (const auto& [name, variable] : call.variables) {
    const Attribute::Value& value = bindings.attributes.at(variable);
    if (!std::holds_alternative<std::monostate>(value)) application.node.Set(name, value);
  }
  for (const Attribute& attribute : bindings.rest) {
    if (call.has_rest && application.node.Find(attribute.name) == nullptr)
      application.node.attributes.push_back(attribute);
  }
  DataType type = DataType::kUndefined;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    if (const auto* list = std::get_if<Tensor>(&call.operands[i].value)) {
      application.inputs[i] = Shaped::Of(*list);
    } else if (!std::holds_alternative<double>(call.operands[i].value)) {
      std::optional<Shaped> input = build(i);
      if (!input) return std::nullopt;
      if (input->is_given()) type = input->TypeIn(egraph);
      application.inputs[i] = *std::move(input);
    }
  }
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const auto* number = std::get_if<double>(&call.operands[i].value);
    if (number == nullptr) continue;
    const std::optional<Shaped> scalar = Shaped::OfNumber(*number, type);
    if (!scalar || type == DataType::kBool) return std::nullopt;
    if (IsInteger(type) && scalar->literal->To<double>()[0] != *number) return std::nullopt;
    application.inputs[i] = *scalar;
  }
  return application;
}

Pattern::Pattern(Expression expression) : expression_(std::move(expression)) { AddPart(*expression_.call()); }

int Pattern::AddPart(const Expression::Call& call) {
  const auto index = static_cast<int>(parts_.size());
  parts_.emplace_back();
  const Op* op = FindOp({call.node.op}, kNewestOpset);
  Part part = {.call = call, .is_view = op != nullptr && op->rearrange != nullptr};
  if (std::vector<Expression> leaves; call.is_infix) {
    Polynomial polynomial = Compacted(PolynomialOf({call}, leaves), leaves);
    const auto is_list = [](const Expression& leaf) { return std::holds_alternative<Tensor>(leaf.value); };
    if (!leaves.empty() && leaves.size() <= kMostLeaves && std::ranges::none_of(leaves, is_list) &&
        TextOf(leaves[0]) != call.text) {
      part.polynomial = std::move(polynomial);
      part.call.operands = std::move(leaves);
    }
  }
  for (const Expression& operand : part.call.operands) {
    part.operands.push_back(operand.call() != nullptr ? AddPart(*operand.call()) : -1);
    part.depth = std::max(part.depth, operand.call() != nullptr ? parts_[part.operands.back()].depth : 0);
  }
  // To look again for any change below arithmetic would take long, and find little: its layouts change together.
  part.depth = part.polynomial ? Cuts::kDeepest : part.depth + (call.results > 1 ? 2 : call.node.op == "Full" ? 0 : 1);
  has_views_ |= part.is_view;
  parts_[index] = std::move(part);
  return index;
}

// `shape` is that in which the part's result is read.
bool Pattern::Bind(int index, const Shape& shape, Match& match) const {
  const auto& [call, polynomial, is_view, operands, depth] = parts_[index];
  const Match::Step& step = *match.steps[index];
  Application read = step.node ? match.application(index) : Application();
  if (step.is_swapped) std::ranges::reverse(read.inputs);
  if (step.node) read.node = match.operation(index).spelling.node;  // With the attributes of the model's opset.
  if (call.node.op == "Full") match[call.text] = {step.id, shape};
  if (call.has_rest &&
      std::ranges::none_of(parts_.begin(), parts_.begin() + index, [](const Part& p) { return p.call.has_rest; })) {
    match.rest = read.node.attributes;
  }
  for (const auto& [name, variable] : call.variables) {
    const Attribute* given = read.node.Find(name);
    const Attribute::Value* value = given != nullptr ? &given->value : DefaultOf(call.node, name, match.egraph.opset());
    match.attributes.try_emplace(variable, value != nullptr ? *value : Attribute::Value());
  }
  read.inputs.resize(std::max(read.inputs.size(), operands.size()));
  for (size_t i = 0; i < operands.size(); ++i) {
    Shaped& input = read.inputs[i];
    if (input.sizes) input = {};  // No variable stands for a list of symbolic sizes.
    std::vector<Shape> shapes;
    if (polynomial) AddShapes(match.egraph, *step.cut, step.operands[i], shapes);
    if (!step.node) input = {step.operands[i], polynomial ? shapes[0] : shape};
    const Ints* perm = is_view ? call.node.Get<Ints>("perm") : nullptr;
    if (perm != nullptr && std::ranges::is_permutation(*perm, Iota(std::ssize(shape))))
      input.shape = Permute(shape, InversePerm(*perm));
    // An elementwise operator has one axis, so only its reader tells how the elements are arranged.
    const bool is_flat = step.node && shape.size() > 1 && input.shape.size() == 1 && input.shape[0] == Product(shape);
    if (operands[i] >= 0 && !Bind(operands[i], is_flat ? shape : input.shape, match)) return false;
    const Expression::Variable* variable = call.operands[i].variable();
    if (variable == nullptr) continue;
    if (!input.is_given() && !variable->is_optional) return false;
    shapes.push_back(input.shape);
    if (is_flat) shapes.push_back(shape);
    std::ranges::move(shapes, std::back_inserter(match.shapes[variable->name]));
    match.values.try_emplace(variable->name, input);
  }
  return true;
}

std::optional<Shaped> Pattern::Prove(const Match& match) const { return Prove(0, match); }

std::optional<Shaped> Pattern::Prove(int index, const Match& match) const {
  const Part& part = parts_[index];
  const Match::Step& step = *match.steps[index];
  if (part.call.node.op == "Full") return match.values.at(part.call.text);
  const auto prove = [&](size_t i) {
    return part.operands[i] >= 0 ? Prove(part.operands[i], match)
                                 : match.values.at(part.call.operands[i].variable()->name);
  };
  std::optional<Application> application =
      Instantiate(match.egraph, part.call, {.attributes = match.attributes}, prove);
  if (!application) return std::nullopt;
  if (part.polynomial) return ConfirmCut(match.egraph, *step.cut, application->inputs);
  if (step.node) {
    const Node& written = match.operation(index).spelling.node;
    application->node.op = written.op;
    for (const Attribute& attribute : written.attributes) {
      const bool is_rest = part.call.has_rest && application->node.Find(attribute.name) == nullptr;
      if (is_rest) application->node.attributes.push_back(attribute);
    }
  }
  return Confirm(match.egraph, *std::move(application), step, part.call.result);
}

}  // namespace untwist::internal
