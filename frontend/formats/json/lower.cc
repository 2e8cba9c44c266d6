#include "frontend/formats/json/lower.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "frontend/formats/json/layout_transform.h"
#include "frontend/formats/json/tensors.h"
#include "frontend/formats/json/walk.h"
#include "ir/infer.h"
#include "ir/ops/schema.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using InputForm = OperandSchema::Form;

AttributeKind KindFor(InputForm form) {
  if (form == InputForm::kElement) return AttributeKind::kUndefined;
  return form == InputForm::kInts     ? AttributeKind::kInts
         : form == InputForm::kFloats ? AttributeKind::kFloats
         : form == InputForm::kFloat  ? AttributeKind::kFloat
                                      : AttributeKind::kInt;
}

// The inputs of `node` that may be given as attributes.
std::vector<OperandSchema> ConvenientInputs(const Node& node, int64_t opset) {
  const Schema* schema = node.IsStandard() ? StandardSchema(node.op) : nullptr;
  std::vector<OperandSchema> operands = schema != nullptr ? schema->operands : std::vector<OperandSchema>();
  // Before opset 13, a Resize also needs inputs that no attribute stands for.
  std::erase_if(operands, [&](const OperandSchema& operand) {
    return opset < operand.first || (node.op == "Resize" && opset < 13);
  });
  return operands;
}

bool HasNegativePerm(const Node& node) {
  const Ints* perm = node.Is("Transpose") ? node.Get<Ints>("perm") : nullptr;
  return perm != nullptr && std::any_of(perm->begin(), perm->end(), [](int64_t axis) { return axis < 0; });
}

bool UsesConvenience(const Node& node, int64_t opset) {
  const auto is_used = [&](const OperandSchema& operand) { return node.Find(operand.name) != nullptr; };
  return node.Is("LayoutTransform") || HasNegativePerm(node) ||
         std::ranges::any_of(ConvenientInputs(node, opset), is_used);
}

absl::Status LowerPerm(Node& node) {
  const Ints given = *node.Get<Ints>("perm");
  Ints perm;
  for (const int64_t axis : given) {
    if (axis < -std::ssize(given)) return Invalid("perm [", absl::StrJoin(given, ","), "] has no axis ", axis);
    perm.push_back(axis < 0 ? axis + std::ssize(given) : axis);
  }
  node.Set("perm", std::move(perm));
  return absl::OkStatus();
}

// The number that `scalar` holds, as a scalar of `type`.
absl::StatusOr<Tensor> ConvertedScalar(const Tensor& scalar, DataType type) {
  if (type == DataType::kUndefined) return Invalid("the type of the node's input is unknown, so give this as an input");
  if (scalar.type() == DataType::kInt64) return ReadValues({scalar.To<int64_t>()[0]}, type, {});
  if (scalar.type() == DataType::kUint64) return ReadValues({scalar.To<uint64_t>()[0]}, type, {});
  return ReadValues({scalar.To<double>()[0]}, type, {});
}

absl::StatusOr<Tensor> InputFor(const Attribute::Value& value, const OperandSchema& operand, DataType element) {
  const auto* scalar = std::get_if<Constant>(&value);
  if (operand.form != InputForm::kElement) {
    if (std::optional<Tensor> tensor = operand.TensorOf(value, element)) return *std::move(tensor);
  } else if (scalar != nullptr && scalar->tensor.rank() == 0 &&
             (IsFloat(scalar->tensor.type()) || IsInteger(scalar->tensor.type()))) {
    return ConvertedScalar(scalar->tensor, element);
  }
  return Invalid("it stands for an input, so its value must be plain");
}

class Lowerer {
 public:
  // Without `inference`, this is a draft: it has the right shapes, and lacks the scalars that need a type.
  Lowerer(const Model& model, const Inference* inference) : model_(model), inference_(inference) {
    VisitGraphs(model, [&](const Graph& graph, Whereabouts /*site*/) {
      for (const Constant& constant : graph.constants) names_.insert(constant.name);
      for (const SparseConstant& constant : graph.sparse_constants) names_.insert(constant.name);
      for (const auto* list : {&graph.inputs, &graph.outputs, &graph.value_info}) {
        for (const Declaration& declaration : *list) names_.insert(declaration.name);
      }
      for (const Node& node : graph.nodes) {
        names_.insert(node.inputs.begin(), node.inputs.end());
        names_.insert(node.outputs.begin(), node.outputs.end());
      }
    });
  }

  absl::Status operator()(Graph& graph, Whereabouts site) {
    site_ = site;
    opset_ = StandardVersion(site.opsets(model_));
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      if (!UsesConvenience(graph.nodes[i], opset_)) continue;
      Node node = graph.nodes[i];
      const absl::Status status = Lower(node, graph);
      if (!status.ok()) return At(DescribeNode(graph.nodes[i], i), status);
      graph.nodes[i] = std::move(node);
    }
    return absl::OkStatus();
  }

 private:
  std::string FreshName(const std::string& stem) {
    std::string name = stem;
    while (!names_.insert(name).second) name = absl::StrCat(stem, "_", ++clashes_);
    return name;
  }

  Value FirstInput(const Node& node) const {
    if (inference_ == nullptr || !site_.is_main() || node.inputs.empty()) return {};
    const auto found = inference_->values.find(node.inputs[0]);
    return found != inference_->values.end() ? found->second : Value();
  }

  absl::Status Lower(Node& node, Graph& graph) {
    if (node.Is("LayoutTransform")) RETURN_IF_ERROR(LowerLayoutTransform(node, graph));
    if (HasNegativePerm(node)) RETURN_IF_ERROR(LowerPerm(node));
    for (const OperandSchema& operand : ConvenientInputs(node, opset_)) {
      if (node.Find(operand.name) == nullptr) continue;
      if (operand.form != InputForm::kElement || inference_ != nullptr) {
        RETURN_IF_ERROR(At("attribute " + Quoted(operand.name), LowerOperand(operand, node, graph)));
      }
      node.Erase(operand.name);
    }
    return absl::OkStatus();
  }

  // `node` becomes the first step, and the others are appended.
  absl::Status LowerLayoutTransform(Node& node, Graph& graph) {
    ASSIGN_OR_RETURN(std::vector<Node> steps, LayoutTransformSteps(node, FirstInput(node).shape));
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i].inputs = i == 0 ? node.inputs : steps[i - 1].outputs;
      steps[i].outputs = {i + 1 == steps.size() ? node.outputs[0] : FreshName(absl::StrCat(node.outputs[0], "_", i))};
    }
    steps[0].name = std::move(node.name);
    steps[0].extras = std::move(node.extras);
    node = std::move(steps[0]);
    graph.nodes.insert(graph.nodes.end(), steps.begin() + 1, steps.end());
    return absl::OkStatus();
  }

  absl::Status LowerOperand(const OperandSchema& operand, Node& node, Graph& graph) {
    ASSIGN_OR_RETURN(Tensor tensor, InputFor(node.Find(operand.name)->value, operand, FirstInput(node).type));
    node.inputs.resize(std::max<size_t>(node.inputs.size(), operand.position + 1));
    std::string& name = node.inputs[operand.position];
    if (!name.empty()) return Invalid("it is also given as input ", operand.position, ", ", Quoted(name));
    name = FreshName(absl::StrCat(node.outputs.empty() ? "" : node.outputs[0], "_", operand.name));
    // A function has no initializers, and before IR version 4 each would have to be an input.
    if (site_.function != nullptr || model_.ir_version < 4) {
      graph.nodes.push_back({"Constant", {}, {name}, {{"value", Constant{"", std::move(tensor)}}}});
    } else {
      graph.constants.push_back({name, std::move(tensor)});
    }
    return absl::OkStatus();
  }

  const Model& model_;
  const Inference* inference_;
  absl::flat_hash_set<std::string> names_;
  int clashes_ = 0;
  Whereabouts site_;  // These two, of the graph being lowered.
  int64_t opset_ = 0;
};

absl::Status LowerWith(const Inference* inference, Model& model) {
  Lowerer lowerer(model, inference);
  return EditGraphs(model, [&](Graph& graph, Whereabouts site) { return lowerer(graph, site); });
}

}  // namespace

void AllowConveniences(const Node& node, int64_t opset, AttributeRules& rules) {
  if (node.Is("LayoutTransform")) {
    rules = {{{"src_layout", AttributeKind::kString}, {"dst_layout", AttributeKind::kString}}, false, opset};
  }
  for (const OperandSchema& operand : ConvenientInputs(node, opset)) {
    rules.known.push_back({operand.name, KindFor(operand.form)});
  }
}

bool HasConveniences(const Model& model) {
  bool found = false;
  VisitGraphs(model, [&](const Graph& graph, Whereabouts site) {
    const int64_t opset = StandardVersion(site.opsets(model));
    for (const Node& node : graph.nodes) found = found || UsesConvenience(node, opset);
  });
  return found;
}

absl::Status LowerConveniences(Model& model) {
  // Lowering well needs types and shapes, and inference needs a lowered graph, so a draft comes first. It has no
  // outputs: inference then passes over a node that cannot run, and leaves the message to us.
  Model draft = model;
  RETURN_IF_ERROR(LowerWith(nullptr, draft));
  std::vector<Declaration>& declarations = draft.graph.value_info;
  declarations.insert(declarations.begin(), draft.graph.outputs.begin(), draft.graph.outputs.end());
  draft.graph.outputs.clear();
  ASSIGN_OR_RETURN(const Inference inference, Infer(draft));
  return LowerWith(&inference, model);
}

}  // namespace untwist::internal
