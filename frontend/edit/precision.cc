#include "frontend/edit/precision.h"

#include <algorithm>
#include <array>
#include <utility>

#include "extract/choose/supply.h"
#include "frontend/driver/untouchable.h"
#include "frontend/edit/declare.h"
#include "frontend/edit/float_flow.h"
#include "frontend/edit/half_safety.h"
#include "frontend/edit/idle_casts.h"
#include "frontend/edit/node_names.h"
#include "ir/flow/calls.h"
#include "ir/flow/shadows.h"
#include "ir/names.h"
#include "ir/ops/apply.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Step = FloatFlow::Step;
using Port = FloatFlow::Port;

// The two forms of a step or a wire. They number a maker's options and a wire's goods.
enum Form { kOld, kNew };

// A step that keeps its old type costs 1.
constexpr double kPriceOfCast = 64;
constexpr double kPriceOfSecondCopy = 2;  // Of a constant that is stored in both types.

// Whether the step takes this operand in whichever type it comes.
bool TakesAnyType(const Step& step, const Port& port) {
  if (step.kind != Step::Kind::kNode || step.is_opaque || port.position != 0) return false;
  return step.node->Is("Cast") || step.node->Is("CastLike") || step.node->Is("Shape") || step.node->Is("Size");
}

class Converter {
 public:
  Converter(const InferredScope& scope, DataType to, Model& model)
      : types_({to == DataType::kFloat16 ? DataType::kFloat32 : DataType::kFloat16, to}),
        model_(model),
        names_(model.graph),
        flow_(FlowOf(types_[kOld], scope, model)),
        versions_(flow_.wires.size()) {}

  void Convert() && {
    forms_ = SolveSupply(Problem()).options;
    for (size_t index = 0; index < flow_.steps.size(); ++index) NameResults(index);
    for (size_t index = 0; index < flow_.steps.size(); ++index) NameOutput(index);
    for (size_t index = 0; index < flow_.steps.size(); ++index) Connect(index);
    for (size_t index = 0; index < flow_.steps.size(); ++index) Retype(index);
    for (Graph* graph : flow_.graphs) Insert(*graph);
  }

 private:
  // A wire in its two forms. The writer gives one of them, and the other is made from that if it is read.
  struct Versions {
    std::array<std::string, 2> names;
    Form written = kOld;
  };

  struct Additions {
    std::vector<Node> first;  // Casts of the graph's inputs, which come before its nodes.
    std::vector<Constant> constants;
    std::vector<Declaration> value_info;
  };

  std::vector<Wish> Wishes() const {
    std::vector<Wish> wishes(flow_.steps.size(), Wish::kConvert);
    if (types_[kNew] == DataType::kFloat16) wishes = WishesForHalf(flow_, model_.opset());
    const auto is_pinned = [&](const Port& port) { return flow_.wires[port.wire].is_pinned; };
    for (size_t index = 0; index < wishes.size(); ++index) {
      const Step& step = flow_.steps[index];
      const bool is_fixed = step.is_opaque || (step.kind == Step::Kind::kNode && step.node->Is("BitCast"));
      if (is_fixed || std::ranges::any_of(step.kind == Step::Kind::kOutput ? step.reads : step.writes, is_pinned)) {
        wishes[index] = Wish::kKeep;
      }
      // An input that is also an output cannot be renamed, so both have one type.
      const int writer = step.kind == Step::Kind::kOutput ? flow_.wires[step.reads[0].wire].writer : -1;
      if (writer >= 0 && flow_.steps[writer].writes[0].declaration != nullptr && flow_.steps[writer].node == nullptr) {
        wishes[index] = wishes[writer] = wishes[writer] == Wish::kKeep ? Wish::kKeep : Wish::kConvert;
      }
    }
    return wishes;
  }

  Form FormOf(const Step& step, const Port& port, bool is_read, int form) const {
    const bool stays = step.kind == Step::Kind::kNode && types_[kOld] == DataType::kFloat32 &&
                       IsAlwaysSingle(*step.node, port.position, is_read);
    return stays ? kOld : static_cast<Form>(form);
  }

  SupplyProblem Problem() const {
    const std::vector<Wish> wishes = Wishes();
    SupplyProblem problem;
    problem.goods.resize(2 * flow_.wires.size());
    for (int index = 0; index < std::ssize(flow_.steps); ++index) {
      const Step& step = flow_.steps[index];
      SupplyProblem::Maker& maker = problem.makers.emplace_back();
      maker.options = {{wishes[index] == Wish::kConvert ? kForbidden : 1},
                       {wishes[index] == Wish::kKeep ? kForbidden : 0}};
      maker.start = wishes[index] == Wish::kKeep ? kOld : kNew;
      for (const Form form : {kOld, kNew}) {
        std::vector<int>& needs = maker.options[form].needs;
        for (const Port& port : step.reads) {
          // What a Loop passes on unchanged has the form that it needs.
          if (TakesAnyType(step, port) || flow_.wires[port.wire].writer == index) continue;
          const int good = 2 * port.wire + FormOf(step, port, /*is_read=*/true, form);
          if (std::ranges::count(needs, good) == 0) needs.push_back(good);
        }
        const double price = step.kind == Step::Kind::kConstant ? kPriceOfSecondCopy : kPriceOfCast;
        for (const Port& port : step.writes) {
          const auto price_under = [&](Form own) {
            return FormOf(step, port, /*is_read=*/false, own) == form ? 0 : price;
          };
          problem.goods[2 * port.wire + form].offers = {{index, {price_under(kOld), price_under(kNew)}}};
        }
      }
    }
    return problem;
  }

  void NameResults(size_t index) {
    const Step& step = flow_.steps[index];
    for (const Port& port : step.writes) {
      Versions& versions = versions_[port.wire];
      versions.written = FormOf(step, port, /*is_read=*/false, forms_[index]);
      versions.names[versions.written] = *port.name;
      for (Declaration* declared : flow_.wires[port.wire].value_info) declared->type = types_[versions.written];
    }
  }

  // An output keeps its name, so a writer in the other form gets a new one.
  void NameOutput(size_t index) {
    const Step& step = flow_.steps[index];
    if (step.kind != Step::Kind::kOutput) return;
    const Port& output = step.reads[0];
    const Versions& versions = versions_[output.wire];
    const auto form = static_cast<Form>(forms_[index]);
    if (!versions.names[form].empty()) return;
    const FloatFlow::Wire& wire = flow_.wires[output.wire];
    const std::string name = NewName(*output.name, versions.written);
    versions_[output.wire].names[versions.written] = name;
    *std::ranges::find(flow_.steps[wire.writer].writes, output.wire, &Port::wire)->name = name;
    for (Declaration* declared : wire.value_info) declared->name = name;
    // Nothing else may tell what an unknown operator gives.
    if (wire.value_info.empty() && flow_.steps[wire.writer].is_opaque) {
      Declaration& declared = additions_[step.graph].value_info.emplace_back(*output.declaration);
      declared.name = name;
    }
    Derive(output.wire, *output.name);
  }

  void Connect(size_t index) {
    const Step& step = flow_.steps[index];
    for (const Port& port : step.reads) {
      const Versions& versions = versions_[port.wire];
      const Form form =
          TakesAnyType(step, port) ? versions.written : FormOf(step, port, /*is_read=*/true, forms_[index]);
      if (versions.names[form].empty()) Derive(port.wire, NewName(versions.names[versions.written], form));
      *port.name = versions.names[form];
    }
  }

  std::string NewName(const std::string& name, Form form) {
    return names_.NewName(absl::StrCat(name, "_", NameOf(types_[form])));
  }

  // Defines `name` as the form of the wire that its writer does not give.
  void Derive(int index, const std::string& name) {
    Versions& versions = versions_[index];
    const Form form = versions.written == kOld ? kNew : kOld;
    versions.names[form] = name;
    const FloatFlow::Wire& wire = flow_.wires[index];
    const Step& writer = flow_.steps[wire.writer];
    if (writer.kind == Step::Kind::kConstant) {
      additions_[wire.graph].constants.push_back({name, InForm(writer.constant->tensor, form)});
      return;
    }
    const bool follows_node = writer.node != nullptr && writer.graph == wire.graph;
    (follows_node ? casts_after_[writer.node] : additions_[wire.graph].first)
        .push_back({"Cast", {versions.names[versions.written]}, {name}, {{"to", static_cast<int64_t>(types_[form])}}});
  }

  Tensor InForm(const Tensor& tensor, Form form) const {
    return form == kNew ? Converted(tensor, types_[kNew]) : tensor;
  }

  void Retype(size_t index) {
    if (forms_[index] == kOld) return;
    const Step& step = flow_.steps[index];
    for (const std::vector<Port>* ports : {&step.reads, &step.writes}) {
      for (const Port& port : *ports) {
        if (port.declaration != nullptr) port.declaration->type = types_[kNew];
      }
    }
    if (step.constant != nullptr) step.constant->tensor = InForm(step.constant->tensor, kNew);
    if (step.kind != Step::Kind::kNode) return;
    Node& node = *step.node;
    if (node.Is("Constant")) {
      node.attributes = {{"value", Constant{"", InForm(*flow_.wires[step.writes[0].wire].value->tensor, kNew)}}};
    } else if (node.Is("ConstantOfShape")) {
      const Constant* value = node.Get<Constant>("value");
      const Tensor tensor = value != nullptr ? value->tensor : Tensor::From<float>(types_[kOld], {1}, {0});
      node.Set("value", Constant{"", InForm(tensor, kNew)});
    }
    for (Attribute& attribute : node.attributes) {
      constexpr absl::string_view kNamesOfTypes[] = {"dtype", "output_datatype", "output_dtype", "to"};
      auto* type = std::get_if<int64_t>(&attribute.value);
      if (type == nullptr || std::ranges::count(kNamesOfTypes, absl::string_view(attribute.name)) == 0) continue;
      if (*type == static_cast<int64_t>(types_[kOld])) *type = static_cast<int64_t>(types_[kNew]);
    }
  }

  void Insert(Graph& graph) {
    Additions& additions = additions_[&graph];
    std::vector<Node> nodes = std::move(additions.first);
    for (Node& node : graph.nodes) {
      const auto casts = casts_after_.extract(&node);
      nodes.push_back(std::move(node));
      if (casts) nodes.insert(nodes.end(), casts.mapped().begin(), casts.mapped().end());
    }
    graph.nodes = std::move(nodes);
    for (Constant& constant : additions.constants) {
      // Before IR version 4, every constant is listed as an input.
      if (model_.ir_version < 4 && &graph == &model_.graph) {
        Declaration& input = graph.inputs.emplace_back(Declaration{constant.name, constant.tensor.type()});
        input.shape.emplace();
        for (const int64_t size : constant.tensor.dims()) input.shape->push_back({size});
      }
      graph.constants.push_back(std::move(constant));
    }
    graph.value_info.insert(graph.value_info.end(), additions.value_info.begin(), additions.value_info.end());
  }

  const std::array<DataType, 2> types_;  // By form.
  Model& model_;
  NamePool names_;
  const FloatFlow flow_;
  std::vector<int> forms_;          // By step.
  std::vector<Versions> versions_;  // By wire.
  absl::flat_hash_map<const Graph*, Additions> additions_;
  absl::flat_hash_map<const Node*, std::vector<Node>> casts_after_;
};

}  // namespace

absl::StatusOr<Model> WithFloatType(Model model, DataType type) {
  if (type != DataType::kFloat16 && type != DataType::kFloat32) {
    return Invalid("a model can be converted to float16 or float32, not to ", NameOf(type));
  }
  std::optional<std::string> cause = WhyUntouchable(model);
  if (!cause && model.opset() == 0) cause = "it imports no standard operators";
  if (cause) return Invalid("it cannot be converted to ", NameOf(type), ": ", *cause);
  if (!model.functions.empty()) model = InlineAllCalls(model);
  const bool can_rename = RenameShadows(model.graph);
  ASSIGN_OR_RETURN(InferredScope scope, InferScopes(model));
  Converter(scope, type, model).Convert();
  if (can_rename) {
    ASSIGN_OR_RETURN(scope, InferScopes(model));
    model.graph = WithoutIdleCasts(std::move(model.graph), scope);
  }
  ASSIGN_OR_RETURN(Inference inference, Infer(model));
  return WithNamedNodes(WithDeclaredValues(std::move(model), std::move(inference)));
}

}  // namespace untwist::internal
