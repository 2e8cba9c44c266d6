#include "frontend/formats/json/lower.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "frontend/formats/json/layout_transform.h"
#include "frontend/formats/json/tensors.h"
#include "frontend/formats/json/walk.h"
#include "ir/infer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// How an attribute becomes a tensor.
enum class OperandForm {
  kInts,
  kFloats,
  kScalar,     // An integer, of rank 0.
  kSingleton,  // An integer, of rank 1.
  kElement,    // A scalar of the type of the node's first input.
};

// An input that may be given as an attribute.
struct Operand {
  absl::string_view op;
  absl::string_view attribute;
  int64_t since;  // The first opset in which it is this input.
  size_t position;
  OperandForm form = OperandForm::kInts;
};

constexpr Operand kOperands[] = {
    {"Clip", "min", 11, 1, OperandForm::kElement},
    {"Clip", "max", 11, 2, OperandForm::kElement},
    {"ConstantOfShape", "shape", 9, 0},
    {"CumSum", "axis", 11, 1, OperandForm::kScalar},
    {"Expand", "shape", 8, 1},
    {"Pad", "pads", 11, 1},
    {"Pad", "value", 11, 2, OperandForm::kElement},
    {"Pad", "constant_value", 11, 2, OperandForm::kElement},
    {"Pad", "axes", 18, 3},
    {"ReduceL1", "axes", 18, 1},
    {"ReduceL2", "axes", 18, 1},
    {"ReduceLogSum", "axes", 18, 1},
    {"ReduceLogSumExp", "axes", 18, 1},
    {"ReduceMax", "axes", 18, 1},
    {"ReduceMean", "axes", 18, 1},
    {"ReduceMin", "axes", 18, 1},
    {"ReduceProd", "axes", 18, 1},
    {"ReduceSum", "axes", 13, 1},
    {"ReduceSumSquare", "axes", 18, 1},
    {"Reshape", "shape", 5, 1},
    {"Resize", "scales", 13, 2, OperandForm::kFloats},
    {"Resize", "sizes", 13, 3},
    {"Slice", "starts", 10, 1},
    {"Slice", "ends", 10, 2},
    {"Slice", "axes", 10, 3},
    {"Slice", "steps", 10, 4},
    {"Split", "split", 13, 1},
    {"Squeeze", "axes", 13, 1},
    {"Tile", "repeats", 6, 1},
    {"TopK", "k", 10, 1, OperandForm::kSingleton},
    {"Trilu", "k", 14, 1, OperandForm::kScalar},
    {"Unsqueeze", "axes", 13, 1},
};

AttributeKind KindOf(OperandForm form) {
  if (form == OperandForm::kElement) return AttributeKind::kUndefined;
  return form == OperandForm::kInts     ? AttributeKind::kInts
         : form == OperandForm::kFloats ? AttributeKind::kFloats
                                        : AttributeKind::kInt;
}

bool Applies(const Operand& operand, const Node& node, int64_t opset) {
  return node.Is(operand.op) && opset >= operand.since;
}

bool HasNegativePerm(const Node& node) {
  const Ints* perm = node.Is("Transpose") ? node.Get<Ints>("perm") : nullptr;
  return perm != nullptr && std::any_of(perm->begin(), perm->end(), [](int64_t axis) { return axis < 0; });
}

bool UsesConvenience(const Node& node, int64_t opset) {
  const auto is_used = [&](const Operand& operand) {
    return Applies(operand, node, opset) && node.Find(operand.attribute) != nullptr;
  };
  return node.Is("LayoutTransform") || HasNegativePerm(node) ||
         std::any_of(std::begin(kOperands), std::end(kOperands), is_used);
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

absl::StatusOr<Tensor> TensorOf(const Attribute::Value& value, OperandForm form, DataType element) {
  const auto* ints = std::get_if<Ints>(&value);
  const auto* floats = std::get_if<std::vector<float>>(&value);
  const auto* integer = std::get_if<int64_t>(&value);
  const auto* scalar = std::get_if<Constant>(&value);
  if (form == OperandForm::kInts && ints != nullptr) return Tensor::FromInts(*ints);
  if (form == OperandForm::kFloats && floats != nullptr)
    return Tensor::From(DataType::kFloat32, {std::ssize(*floats)}, *floats);
  if (form == OperandForm::kSingleton && integer != nullptr) return Tensor::FromInts({*integer});
  if (form == OperandForm::kScalar && integer != nullptr) return Tensor::FromInts({*integer}).Reshaped({});
  if (form == OperandForm::kElement && scalar != nullptr && scalar->tensor.rank() == 0 &&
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
    for (const Operand& operand : kOperands) {
      if (!Applies(operand, node, opset_) || node.Find(operand.attribute) == nullptr) continue;
      if (operand.form != OperandForm::kElement || inference_ != nullptr) {
        RETURN_IF_ERROR(At("attribute " + Quoted(operand.attribute), LowerOperand(operand, node, graph)));
      }
      node.Erase(operand.attribute);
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

  absl::Status LowerOperand(const Operand& operand, Node& node, Graph& graph) {
    ASSIGN_OR_RETURN(Tensor tensor, TensorOf(node.Find(operand.attribute)->value, operand.form, FirstInput(node).type));
    node.inputs.resize(std::max(node.inputs.size(), operand.position + 1));
    std::string& name = node.inputs[operand.position];
    if (!name.empty()) return Invalid("it is also given as input ", operand.position, ", ", Quoted(name));
    name = FreshName(absl::StrCat(node.outputs.empty() ? "" : node.outputs[0], "_", operand.attribute));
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
  for (const Operand& operand : kOperands) {
    if (Applies(operand, node, opset)) rules.known.push_back({operand.attribute, KindOf(operand.form)});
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
