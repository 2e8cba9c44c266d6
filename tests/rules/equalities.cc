#include "tests/rules/equalities.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include "bench/graphs/text_graph.h"
#include "ir/status.h"
#include "rules/language/load.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// The e-graph on one set of inputs. A tuple's value has several tensors, and any other class's one.
class Evaluation {
 public:
  Evaluation(const TensorEGraph& egraph, const Feeds& feeds) : egraph_(egraph), feeds_(feeds) {
    for (const InputValue& input : egraph.tables().inputs) {
      for (size_t axis = 0; axis < input.shape.size(); ++axis) {
        input.shape[axis].ForEachSymbol([&](const Dim::Atom& s) { sizes_[s.id] = feeds.at(input.name).dims()[axis]; });
      }
    }
  }

  int ExpectEqualClasses() {
    std::vector<ENode> waiting;
    for (const Id id : egraph_.Classes()) {
      for (const ENode node : egraph_.Nodes(id)) waiting.push_back(node);
    }
    while (std::erase_if(waiting, [&](const ENode& node) { return Visit(node); }) > 0) continue;
    return compared_;
  }

 private:
  // False while a child has no value.
  bool Visit(const ENode& node) {
    Tensors operands;
    for (const Id child : node.children) {
      const auto found = values_.find(egraph_.Find(child));
      if (found == values_.end()) return false;
      operands.insert(operands.end(), found->second.begin(), found->second.end());
    }
    const Operation* operation = egraph_.OperationOf(node);
    SCOPED_TRACE(absl::StrCat("class ", node.eclass, " ", operation != nullptr ? operation->name() : ""));
    absl::StatusOr<Tensors> value = Evaluate(node, operands);
    if (!value.ok()) {
      EXPECT_TRUE(absl::IsUnimplemented(value.status())) << value.status();
      return true;
    }
    for (Tensor& tensor : *value) tensor = tensor.Reshaped({tensor.size()});
    const auto [known, is_first] = values_.try_emplace(node.eclass, *value);
    for (size_t i = 0; !is_first && i < value->size(); ++i) ExpectClose(known->second.at(i), (*value)[i]);
    compared_ += is_first ? 0 : 1;
    return true;
  }

  absl::StatusOr<Tensors> Evaluate(const ENode& node, const Tensors& operands) const {
    const Tables& tables = egraph_.tables();
    const uint32_t index = node.op.index;
    switch (node.op.kind) {
      case Term::Kind::kInput:
        return Tensors{feeds_.at(tables.inputs[index].name)};
      case Term::Kind::kConstant: {
        ASSIGN_OR_RETURN(const Tensor value, tables.constants.Read(index));
        return Tensors{value};
      }
      case Term::Kind::kSizes:
        return Tensors{Tensor::FromInts(*ToInts(Sized(tables.sizes[index])))};
      case Term::Kind::kView: {
        const Layout& layout = tables.layouts[index];
        if (operands[0].size() == 0) return operands;
        return Tensors{Layout::Transposing(Sized(layout.sizes()), layout.perm()).Apply(operands[0])};
      }
      case Term::Kind::kOperation:
        return Sized(tables.operations[index]).Evaluate(operands, egraph_.opset());
      default:
        return Tensors{operands[index]};
    }
  }

  Shape Sized(Shape shape) const {
    const auto size_of = [&](const Dim::Atom& symbol) { return static_cast<double>(sizes_.at(symbol.id)); };
    for (Dim& dim : shape) dim = dim.is_constant() ? dim : static_cast<int64_t>(dim.Evaluate(size_of));
    return shape;
  }

  Operation Sized(Operation operation) const {
    for (Shape& shape : operation.spelling.shapes) shape = Sized(shape);
    for (Spelling::Operand& operand : operation.spelling.operands) {
      if (auto* list = std::get_if<std::vector<Dim>>(&operand)) *list = Sized(*list);
    }
    return operation;
  }

  const TensorEGraph& egraph_;
  const Feeds& feeds_;
  std::map<int, int64_t> sizes_;
  std::map<Id, Tensors> values_;
  int compared_ = 0;
};

bool HasFired(absl::string_view rule, const Report& report) {
  const auto found = std::ranges::find(report.run.fired, rule, &std::pair<std::string, size_t>::first);
  return found != report.run.fired.end() && found->second > 0;
}

}  // namespace

int ExpectEqualClasses(const Model& model, const Options& options) {
  Loaded loaded = Load(model, Infer(model).value(), {{model.opset(), options.max_rank.value_or(6)}});
  LayoutCap cap;
  egraph::Run(loaded.egraph, options.rules(cap));
  const auto can_be_fed = [](const Declaration& input) { return input.shape && input.type != DataType::kString; };
  if (!std::ranges::all_of(model.graph.inputs, can_be_fed)) return 0;
  const auto is_fixed = [](const InputValue& input) { return ToInts(input.shape).has_value(); };
  int compared = 0;
  for (int seed = 0; seed < (std::ranges::all_of(loaded.egraph.tables().inputs, is_fixed) ? 1 : 5); ++seed) {
    const Feeds feeds = RandomFeeds(model.graph, seed);
    if (RunModel(model, feeds).ok()) compared += Evaluation(loaded.egraph, feeds).ExpectEqualClasses();
  }
  return compared;
}

CostModel RandomCosts(uint32_t seed, const Model& model) {
  std::mt19937 random(seed);
  const auto price = [&] { return std::array{0.0, 0.0, 1.0, 1.0, 5.0, 50.0, 1000.0}[random() % 7]; };
  CostModel costs;
  for (const auto& [name, member] : CostModel::kPrices) costs.*member = price();
  costs.stored_byte = random() % 4 == 0 ? 1 : 0;
  for (const Node& node : model.graph.nodes) {
    if (random() % 2 == 0) costs.surcharges[node.op] = {.node = 1000 * price(), .strided_byte = price()};
  }
  return costs;
}

bool Fires(absl::string_view rule, const Model& model, const Options& options) {
  SCOPED_TRACE(PrintNodes(model.graph));
  const int compared = ExpectEqualClasses(model, options);
  for (uint32_t seed = 0; seed < 2; ++seed) {
    Options odd = options;
    odd.costs = RandomCosts(seed, model);
    OptimizeChecked(model, odd);
  }
  const bool fired = HasFired(rule, OptimizeChecked(model, options).report);
  EXPECT_TRUE(compared > 0 || !fired) << "no e-nodes were compared";
  return fired;
}

bool Fires(absl::string_view rule, absl::string_view text, const Options& options) {
  return Fires(rule, ParseModel(text), options);
}

bool FiresUnchecked(absl::string_view rule, const Model& model) {
  return HasFired(rule, Optimize(model).value().report);
}

bool FiresUnchecked(absl::string_view rule, absl::string_view text) { return FiresUnchecked(rule, ParseModel(text)); }

int Matches(absl::string_view rule, const Model& model, Options options) {
  int matches = 0;
  options.rules = [&](LayoutCap& cap) {
    std::vector<Rule> rules = AllRules(cap);
    const auto found = std::ranges::find(rules, rule, &Rule::name);
    UNTWIST_CHECK(found != rules.end());
    found->search = [&, search = found->search](const TensorEGraph& egraph, absl::Span<const Id> ids,
                                                Actions& actions) {
      const size_t before = actions.size();
      search(egraph, ids, actions);
      matches += static_cast<int>(actions.size() - before);
    };
    return rules;
  };
  ExpectEqualClasses(model, options);
  return matches;
}

int Matches(absl::string_view rule, absl::string_view text, const Options& options) {
  return Matches(rule, ParseModel(text), options);
}

}  // namespace untwist::internal
