#include "extract/emit/emit.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "extract/emit/graph_builder.h"
#include "extract/emit/interface.h"
#include "extract/emit/namesakes.h"
#include "extract/emit/sizes.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;
using TensorKey = std::pair<int, Shape>;  // A buffer in a shape.

// A name that must be defined, as that tensor: an output, or what a subgraph captures.
struct Pin {
  std::string name;
  TensorKey tensor;
};

class Emitter {
 public:
  Emitter(const Model& input, const Inference& inference, const Origins& origins, const Plan& plan,
          const std::vector<StepForm>& forms, const Reshaper& reshaper)
      : input_(input),
        origins_(origins),
        egraph_(origins.egraph()),
        plan_(plan),
        forms_(forms),
        reshaper_(reshaper),
        namesakes_(NamesakesOf(plan, forms, origins)),
        builder_(input.graph, inference),
        sizes_(builder_, input.opset()) {}

  absl::StatusOr<Graph> Emit() && {
    for (const InputValue& given : egraph_.tables().inputs) {
      builder_.Claim(given.name);
      defined_.insert(given.name);
      sizes_.Offer(given.name, given.shape, CanRearrange(given.type, input_.opset()));
    }
    const std::vector<Pin> roots = RootPins();
    for (const Pin& pin : roots) Reserve(pin);
    for (int step = 0; step < std::ssize(plan_.steps); ++step) {
      for (const Pin& pin : CapturePins(step)) Reserve(pin);
    }
    for (int step = 0; step < std::ssize(plan_.steps); ++step) RETURN_IF_ERROR(EmitStep(step));
    for (const Pin& pin : roots) RETURN_IF_ERROR(Define(pin));
    return std::move(builder_).Finish();
  }

 private:
  std::vector<Pin> RootPins() const {
    std::vector<Pin> pins;
    for (size_t i = 0; i < plan_.roots.size(); ++i) {
      const Source::Value& value = origins_.source().values[origins_.source().roots[i]];
      pins.push_back({value.name, {plan_.roots[i], value.shape}});
    }
    return pins;
  }

  std::vector<Pin> CapturePins(int step) const {
    std::vector<Pin> pins;
    std::vector<std::string> names = CapturesOf(forms_[step].spelling.node);
    size_t port = plan_.steps[step].operands.size() - names.size();
    for (std::string& name : names) {
      pins.push_back({std::move(name), {plan_.steps[step].operands[port], forms_[step].spelling.shapes[port]}});
      ++port;
    }
    return pins;
  }

  void Reserve(const Pin& pin) {
    if (!builder_.Claim(pin.name)) return;
    reserved_.try_emplace(pin.tensor, pin.name);
    const Term& term = plan_.StepOf(pin.tensor.first).term;
    if (term.kind == Kind::kSizes && pin.tensor.second.size() == 1)
      sizes_.Reserve(egraph_.tables().sizes[term.index], pin.name);
  }

  absl::Status Define(const Pin& pin) {
    if (defined_.contains(pin.name)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string name, NameOf(pin.tensor));
    if (name != pin.name) builder_.AddNode({"Identity", {name}, {pin.name}});
    defined_.insert(pin.name);
    return absl::OkStatus();
  }

  absl::Span<const Source::Value* const> ValuesOf(int buffer) const {
    const Id eclass = plan_.buffers[buffer].eclass;
    return eclass == egraph::kNoId ? absl::Span<const Source::Value* const>() : origins_.ValuesOf(eclass);
  }

  // The name of a value of the same family, from which to make a new one.
  std::string HintFor(int buffer) const {
    const Id eclass = plan_.buffers[buffer].eclass;
    for (const Id member : eclass == egraph::kNoId ? Members() : egraph_.Family(eclass)) {
      if (!origins_.ValuesOf(member).empty()) return origins_.ValuesOf(member)[0]->name;
    }
    return plan_.IsConstant(buffer) ? "constant" : "value";
  }

  // The name for a tensor that is about to be written. `own` is what the node called it, if it is the input's.
  std::string Christen(const TensorKey& tensor, const std::string& own = "") {
    if (const auto found = reserved_.find(tensor); found != reserved_.end()) return found->second;
    const auto can_reuse = [&](const std::string& name) { return !builder_.IsShadowed(name) && builder_.Claim(name); };
    if (!own.empty() && can_reuse(own)) return own;
    for (const Source::Value* value : ValuesOf(tensor.first)) {
      if (value->shape == tensor.second && can_reuse(value->name)) return value->name;
    }
    return builder_.NewName(HintFor(tensor.first));
  }

  // The name of the tensor. Leaves and Reshapes are emitted here, when they are first read.
  absl::StatusOr<std::string> NameOf(const TensorKey& tensor) {
    if (const auto found = names_.find(tensor); found != names_.end()) return found->second;
    const int buffer = tensor.first;
    const Plan::Step& step = plan_.StepOf(buffer);
    const std::vector<Shape>& shapes = forms_[plan_.buffers[buffer].step].spelling.shapes;
    const Shape& written = shapes[shapes.size() - 1 - (step.results.back() - buffer)];
    if (const Reshaper::Way way = reshaper_.Between(buffer, written, tensor.second); way.node) {
      RETURN_IF_ERROR(
          EmitNode(way.node->spelling, way.node->origin, {{buffer, way.node->spelling.shapes[0]}, tensor}, 1));
      return names_.at(tensor);
    }
    if (step.term.kind == Kind::kInput) return egraph_.tables().inputs[step.term.index].name;
    if (step.term.kind == Kind::kSizes) return sizes_.Emit(egraph_.tables().sizes[step.term.index]);
    UNTWIST_CHECK(step.term.kind == Kind::kConstant);
    ASSIGN_OR_RETURN(const Tensor flat, egraph_.tables().constants.Read(step.term.index));
    return names_[tensor] = builder_.AddConstant(flat.Reshaped(*ToInts(tensor.second)), "", Christen(tensor));
  }

  absl::Status EmitStep(int index) {
    const Plan::Step& step = plan_.steps[index];
    if (step.term.kind != Kind::kOperation && step.term.kind != Kind::kView) return absl::OkStatus();
    for (const Pin& pin : CapturePins(index)) RETURN_IF_ERROR(Define(pin));
    StepForm form = forms_[index];
    std::vector<TensorKey> ports;
    for (const std::vector<int>* buffers : {&step.operands, &step.results}) {
      for (const int buffer : *buffers) ports.emplace_back(buffer, form.spelling.shapes[ports.size()]);
    }
    if (const Node* namesake = namesakes_[index]) {
      form.spelling.node.name = namesake->name;
      form.spelling.node.extras = namesake->extras;
    }
    return EmitNode(form.spelling, form.origin, ports, step.operands.size());
  }

  absl::Status EmitNode(const Spelling& spelling, const Node* origin, const std::vector<TensorKey>& ports,
                        size_t operands) {
    Node node = spelling.node;
    node.inputs.clear();
    for (const Spelling::Operand& operand : spelling.operands) {
      std::string name;
      if (const auto* port = std::get_if<Spelling::Port>(&operand)) {
        ASSIGN_OR_RETURN(name, NameOf(ports[port->index]));
      } else if (const auto* list = std::get_if<std::vector<Dim>>(&operand)) {
        ASSIGN_OR_RETURN(name, sizes_.Emit(*list));
      } else if (const auto* tensor = std::get_if<Tensor>(&operand)) {
        name = builder_.AddConstant(*tensor, "constant");
      }
      node.inputs.push_back(std::move(name));
    }
    node.outputs.resize(std::max(node.outputs.size(), ports.size() - operands), "y");
    for (size_t i = 0; i + operands < ports.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      const TensorKey& tensor = ports[operands + i];
      node.outputs[i] = names_[tensor] =
          Christen(tensor, origin != nullptr && IsValueOf(origin->outputs[i], tensor) ? origin->outputs[i] : "");
      sizes_.Offer(node.outputs[i], tensor.second, false);
    }
    builder_.AddNode(std::move(node));
    return absl::OkStatus();
  }

  bool IsValueOf(const std::string& name, const TensorKey& tensor) const {
    return std::ranges::any_of(ValuesOf(tensor.first), [&](const Source::Value* value) { return value->name == name; });
  }

  const Model& input_;
  const Origins& origins_;
  const TensorEGraph& egraph_;
  const Plan& plan_;
  const std::vector<StepForm>& forms_;
  const Reshaper& reshaper_;
  const std::vector<const Node*> namesakes_;
  GraphBuilder builder_;
  SizeEmitter sizes_;
  absl::flat_hash_map<TensorKey, std::string> reserved_;
  absl::flat_hash_map<TensorKey, std::string> names_;
  absl::flat_hash_set<std::string> defined_;  // The pinned names that are.
};

}  // namespace

absl::StatusOr<Model> Emit(const Model& input, const Inference& inference, const Origins& origins, const Plan& plan,
                           const std::vector<StepForm>& forms, const Reshaper& reshaper) {
  ASSIGN_OR_RETURN(Graph body, Emitter(input, inference, origins, plan, forms, reshaper).Emit());
  return WithBody(input, inference, std::move(body));
}

}  // namespace untwist::internal
