#include "frontend/edit/size_labels.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/declared.h"

namespace untwist::internal {
namespace {

// A longer expression is harder to read than the name of a place.
constexpr size_t kLongestExpression = 64;

// The atom that `dim` is, if it is exactly one.
const Dim::Atom* OnlyAtomOf(const Dim& dim) {
  if (dim.terms().empty()) return nullptr;
  const Dim::AtomPtr& atom = dim.terms()[0].atoms[0];
  return dim == Dim::Of({1, {atom}}) ? atom.get() : nullptr;
}

bool IsSymbol(const Dim& dim) {
  const Dim::Atom* atom = OnlyAtomOf(dim);
  return atom != nullptr && atom->kind == Dim::Atom::Kind::kSymbol;
}

// `text`, in parentheses if it has one of `operators` outside any.
std::string Bracketed(const std::string& text, absl::string_view operators) {
  int depth = 0;
  for (const char c : text) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth == 0 && operators.find(c) != absl::string_view::npos) return absl::StrCat("(", text, ")");
  }
  return text;
}

}  // namespace

SizeLabels::SizeLabels(const Model& model, const InferredScope& scope) {
  TakeNames(model.graph, &scope);
  for (const Function& function : model.functions) {
    TakeNames({.nodes = function.nodes, .value_info = function.value_info}, nullptr);
  }
  for (const Declaration& input : model.graph.inputs) Declare(input.name, scope.values.at(input.name));
}

void SizeLabels::TakeNames(const Graph& graph, const InferredScope* scope) {
  for (const Declaration& input : graph.inputs) Offer(input, scope, /*is_interface=*/true);
  for (const Declaration& output : graph.outputs) Offer(output, scope, /*is_interface=*/true);
  for (const Declaration& declaration : graph.value_info) Offer(declaration, scope, /*is_interface=*/false);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const Attribute& attribute : graph.nodes[index].attributes) {
      if (const auto* one = std::get_if<GraphPtr>(&attribute.value)) {
        TakeNames(**one, scope != nullptr ? scope->BodyOf(index, attribute.name) : nullptr);
      } else if (const auto* many = std::get_if<std::vector<GraphPtr>>(&attribute.value)) {
        for (const GraphPtr& inner : *many) TakeNames(*inner, nullptr);
      }
    }
  }
}

// What value_info calls a size that can be spelled is about to be replaced, and may be stale.
void SizeLabels::Offer(const Declaration& declaration, const InferredScope* scope, bool is_interface) {
  const std::optional<std::vector<DeclaredDim>>& declared =
      declaration.composed ? declaration.composed->shape : declaration.shape;
  if (!declared) return;
  const Shape* shape = nullptr;
  if (scope != nullptr) {
    const auto found = scope->values.find(declaration.name);
    if (found != scope->values.end() && found->second.shape && found->second.shape->size() == declared->size()) {
      shape = &*found->second.shape;
    }
  }
  for (size_t axis = 0; axis < declared->size(); ++axis) {
    const std::string* name = NameOfSize((*declared)[axis]);
    const Dim dim = shape != nullptr ? (*shape)[axis] : Dim::Unknown();
    const bool counts = is_interface || dim.is_unknown() || (IsSymbol(dim) && !OnlyAtomOf(dim)->from_input);
    if (name != nullptr && counts && taken_.insert(*name).second && !dim.terms().empty()) {
      labels_.try_emplace(dim, *name);
    }
  }
}

Declaration SizeLabels::Declare(const std::string& name, const Value& value, int first_varying) {
  const bool is_sequence = value.elements != nullptr && !value.elements->empty();
  const Value& tensor = is_sequence ? value.elements->front() : value;
  Declaration declaration = {name};
  if (tensor.type == DataType::kUndefined) return declaration;
  ComposedType type = {.type = tensor.type};
  if (is_sequence) type.containers.push_back({ComposedType::Container::Kind::kSequence});
  if (tensor.shape) type.shape.emplace(tensor.shape->size());
  for (size_t axis = 0; tensor.shape && axis < tensor.shape->size(); ++axis) {
    const Dim& dim = (*tensor.shape)[axis];
    bool varies = dim.is_unknown();
    dim.ForEachSymbol([&](const Dim::Atom& symbol) { varies |= symbol.id >= first_varying; });
    if (dim.is_constant()) {
      (*type.shape)[axis].size = dim.constant();
    } else if (!varies) {
      const auto known = labels_.find(dim);
      (*type.shape)[axis].size = known != labels_.end() ? known->second : LabelOf(dim, absl::StrCat(name, ".", axis));
    }
  }
  declaration.SetType(std::move(type));
  return declaration;
}

const std::string& SizeLabels::LabelOf(const Dim& dim, const std::string& place) {
  const std::string expression = IsSymbol(dim) ? place : Spelled(dim);
  return Assign(dim, expression.size() <= kLongestExpression ? expression : place);
}

const std::string& SizeLabels::Assign(const Dim& dim, const std::string& wish) {
  const auto [entry, is_new] = labels_.try_emplace(dim, wish);
  for (int count = 2; is_new && !taken_.insert(entry->second).second; ++count) {
    entry->second = absl::StrCat(wish, "#", count);
  }
  return entry->second;
}

std::string SizeLabels::Spelled(const Dim& dim) {
  std::string text;
  const auto add = [&](int64_t coefficient, const std::vector<std::string>& atoms) {
    std::string number = absl::StrCat(coefficient);
    if (coefficient < 0) number.erase(0, 1);
    std::vector<std::string> factors;
    if (number != "1" || atoms.empty()) factors.push_back(std::move(number));
    const bool is_product = factors.size() + atoms.size() > 1 || (coefficient < 0 && text.empty());
    for (const std::string& atom : atoms) factors.push_back(Bracketed(atom, is_product ? "+-/ " : "+- "));
    absl::StrAppend(&text, coefficient < 0 ? "-" : text.empty() ? "" : "+", absl::StrJoin(factors, "*"));
  };
  for (const Dim::Term& term : dim.terms()) {
    std::vector<std::string> atoms;
    atoms.reserve(term.atoms.size());
    for (const Dim::AtomPtr& atom : term.atoms) atoms.push_back(Spelled(atom));
    add(term.coefficient, atoms);
  }
  if (dim.constant() != 0 || text.empty()) add(dim.constant(), {});
  return text;
}

std::string SizeLabels::Spelled(const Dim::AtomPtr& atom) {
  using Kind = Dim::Atom::Kind;
  const Dim whole = Dim::Of({1, {atom}});
  if (atom->kind == Kind::kSymbol || labels_.contains(whole)) return Assign(whole, atom->name);
  const std::string left = Spelled(atom->left);
  const std::string right = Spelled(atom->right);
  if (atom->kind == Kind::kFloorDiv) return absl::StrCat(Bracketed(left, "+-"), "//", Bracketed(right, "+-*/"));
  const char* function = atom->kind == Kind::kMin ? "min" : atom->kind == Kind::kMax ? "max" : "broadcast";
  return absl::StrCat(function, "(", left, ",", right, ")");
}

}  // namespace untwist::internal
