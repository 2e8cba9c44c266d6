// Between operators that want their channels first, and those that take them anywhere.
#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/attributes.h"
#include "rules/rules.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

constexpr double kVariance = 1 - 1e-5;  // The default epsilon makes it 1.

// A Conv that is the same product at each position.
struct Pointwise {
  Linear conv;
  Id result;

  Dim rows() const { return conv.in_result.outer * conv.in_result.inner; }
  Layout ChannelsLast(const Dim& channels) const {
    return Layout::Transposing({conv.in_result.outer, channels, conv.in_result.inner}, {0, 2, 1});
  }
  Layout OfData() const { return ChannelsLast(conv.data().shape[1]); }
  Layout OfResult() const { return ChannelsLast(conv.in_result.count); }
};

std::optional<Pointwise> PointwiseOf(const TensorEGraph& egraph, const ENode& node) {
  const Operation* operation = egraph.OperationOf(node);
  if (operation == nullptr || operation->name() != "Conv" || egraph.opset() < kOptionalBiasSince) return std::nullopt;
  std::optional<Linear> conv = LinearOf(egraph, node);
  if (!conv || conv->weight != 1 || conv->data().shape.size() != conv->inputs[1].shape.size()) return std::nullopt;
  const Shape& weight = conv->inputs[1].shape;
  if (conv->node.GetOr<int64_t>("group", 1) != 1 || !IsAll(conv->node, "strides", 1) || !IsAll(conv->node, "pads", 0) ||
      Product(absl::MakeSpan(weight).subspan(2)) != 1 || conv->data().shape[1] != weight[1]) {
    return std::nullopt;
  }
  Pointwise pointwise = {*std::move(conv), node.eclass};
  const bool moves = !pointwise.OfData().is_identity() && !pointwise.OfResult().is_identity();
  return moves ? std::optional(std::move(pointwise)) : std::nullopt;
}

void AddGemm(TensorEGraph& egraph, const Pointwise& pointwise) {
  std::vector<Shaped> inputs = pointwise.conv.inputs;
  inputs[0] = {egraph.AddView(inputs[0].id, pointwise.OfData()), {pointwise.rows(), inputs[1].shape[1]}};
  inputs[1].shape.resize(2);
  if (inputs[2].id == egraph::kNoId) inputs.pop_back();
  Node gemm = {"Gemm"};
  gemm.Set("transB", int64_t{1});
  EquateWithNode(egraph, egraph.AddView(pointwise.result, pointwise.OfResult()), std::move(gemm), inputs);
}

// A Conv waits until something wants its operand or its result with the channels last. Before that a Gemm could only
// add Transposes.
class ConvLowering {
 public:
  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    for (const Id id : classes) {
      for (const ENode node : egraph.Nodes(id)) {
        std::optional<Pointwise> pointwise = PointwiseOf(egraph, node);
        if (!pointwise || !seen_.insert({egraph.data(id).root, egraph.data(node.children[0]).root}).second) continue;
        for (const Id port : {id, node.children[0]}) waiting_[egraph.data(port).root].push_back(convs_.size());
        convs_.push_back(std::move(pointwise));
      }
      const auto found = waiting_.find(egraph.data(id).root);
      if (found == waiting_.end()) continue;
      for (const size_t index : found->second) {
        std::optional<Pointwise>& conv = convs_[index];
        if (conv && (egraph.FindView(conv->conv.data().id, conv->OfData()) ||
                     egraph.FindView(conv->result, conv->OfResult()))) {
          actions.push_back(
              [pointwise = *std::exchange(conv, std::nullopt)](TensorEGraph& g) { AddGemm(g, pointwise); });
        }
      }
    }
  }

 private:
  absl::flat_hash_set<std::pair<Id, Id>> seen_;  // The roots of a result and of its operand.
  std::vector<std::optional<Pointwise>> convs_;
  absl::flat_hash_map<Id, std::vector<size_t>> waiting_;  // By root.
};

// Runtimes know a BatchNormalization by the shape of the Conv that reads it, perhaps through an activation.
void OfferBatchNorm(const TensorEGraph& egraph, Id id, const Shape& shape, Actions& actions) {
  const Channels channels = {shape[0], shape[1].constant(), Product(absl::MakeSpan(shape).subspan(2))};
  for (const Affine& affine : AffineForms(egraph, id)) {
    if (!affine.scale || !affine.shift || affine.type != DataType::kFloat32 || IsAffine(egraph, affine.x)) continue;
    const std::optional<std::vector<double>> scale = PerChannel(affine, *affine.scale, channels);
    const std::optional<std::vector<double>> shift = PerChannel(affine, *affine.shift, channels);
    if (!scale || !shift) continue;
    actions.push_back([=, x = affine.x](TensorEGraph& g) {
      std::vector<Shaped> inputs = {{x, shape}};
      for (const auto& values :
           {*scale, *shift, std::vector(scale->size(), 0.0), std::vector(scale->size(), kVariance)}) {
        inputs.push_back(AddShapedConstant(g, Tensor::From(DataType::kFloat32, {channels.count}, values)));
      }
      EquateWithNode(g, id, {"BatchNormalization"}, inputs);
    });
  }
}

}  // namespace

Rule PointwiseConvAsGemm() {
  return {
      "pointwise-conv-as-gemm", 0,
      [lowering = std::make_shared<ConvLowering>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                    Actions& actions) { lowering->Search(egraph, classes, actions); }};
}

Rule FuseBatchNorm() {
  return {"fuse-batch-norm", 3,
          [seen = std::make_shared<absl::flat_hash_set<Id>>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                               Actions& actions) {
            for (const Id id : classes) {
              for (const ENode conv : egraph.Nodes(id)) {
                const Operation* operation = egraph.OperationOf(conv);
                if (operation == nullptr || operation->op == nullptr || operation->name() != "Conv") continue;
                const Shape& shape = operation->spelling.shapes[0];
                if (shape.size() < 3 || !shape[1].is_constant() || Product(shape).is_unknown() || Product(shape) == 0)
                  continue;
                for (const ENode node : egraph.Nodes(conv.children[0])) {
                  const Operation* activation = egraph.OperationOf(node);
                  if (activation == nullptr || !activation->signature || activation->name() != "Relu") continue;
                  if (seen->contains(egraph.Find(node.children[0]))) continue;
                  const size_t before = actions.size();
                  OfferBatchNorm(egraph, node.children[0], shape, actions);
                  if (actions.size() > before) seen->insert(egraph.Find(node.children[0]));
                }
              }
            }
          }};
}

}  // namespace untwist::internal
