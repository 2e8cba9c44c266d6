#include "frontend/edit/half_safety.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "ir/ops/op.h"
#include "ir/opsets/changes.h"
#include "ir/opsets/types.h"

namespace untwist::internal {
namespace {

using Step = FloatFlow::Step;
using Port = FloatFlow::Port;

// Half the largest float16, which leaves room to add a score to a mask.
constexpr float kLargestSafe = 32752;
constexpr float kSmallestNormal = 0x1p-14F;

// A constant with this many elements is a weight.
constexpr int64_t kFewestWeights = 1024;

// They lack float16 in some opset or runtime, hold coordinates, or take their type from an attribute.
constexpr absl::string_view kSingleOnly =
    "AffineGrid Bernoulli BitCast BlackmanWindow DFT DequantizeLinear DequantizePacked Det DynamicQuantizeLinear "
    "EyeLike GridSample HammingWindow HannWindow MaxRoiPool MelWeightMatrix Multinomial NonMaxSuppression OneHot "
    "QLinearConv QLinearMatMul QuantizeLinear RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range "
    "RoiAlign STFT TfIdfVectorizer";

// ONNX Runtime's operators that take float16.
constexpr absl::string_view kVendorsWithHalf =
    "Attention BiasAdd BiasGelu BiasSoftmax BiasSplitGelu EmbedLayerNormalization FastGelu FusedMatMul Gelu GroupNorm "
    "GroupQueryAttention MatMulNBits MultiHeadAttention QuickGelu RotaryEmbedding SkipGroupNorm "
    "SkipLayerNormalization SkipSimplifiedLayerNormalization";

constexpr absl::string_view kProducts =
    "Attention CausalConvWithState Conv ConvTranspose DeformConv Einsum FusedMatMul GRU Gemm GroupQueryAttention "
    "GroupedMatMul LSTM LinearAttention MatMul MatMulNBits MultiHeadAttention RNN";

// Their results are small whatever the operands. So are those of normalizations and attention.
constexpr absl::string_view kBounded =
    "Atan BiasSoftmax Cos Erf GRU HardSigmoid Hardmax LSTM Log Sigmoid Sign Sin Softmax Softsign Tanh";

constexpr absl::string_view kSums = "CumProd CumSum ReduceL1 ReduceL2 ReduceProd ReduceSum ReduceSumSquare";

// They magnify the error of a very large or very small operand.
constexpr absl::string_view kPoles =
    "Div Equal Greater GreaterOrEqual Less LessOrEqual Log Log1p Reciprocal ReduceLogSum Sqrt";

// They need the low digits of every operand.
constexpr absl::string_view kNeedAllDigits = "Ceil Cos Floor Mod Range Round Sin Tan";

// What is known of a wire's values.
enum Trait : uint8_t {
  kConstant = 1,
  kData = 2,  // They depend on weights or on a float input, and not only on integers.
  kTiny = 4,  // A constant that float16 would flush or blur.

  // Out of range, as a mask of -3e38 is. All is kept from there to an operator with a bounded result.
  kHuge = 8,

  // Perhaps out of range: sizes, sums and inverses. All is kept until they meet other data. So is what is dequantized,
  // since runtimes look for the operators between that and the next quantization.
  kWide = 16,

  // Squares, exponentials, counts, and what an epsilon keeps from 0. They are kept on their way into a pole.
  kDelicate = 32,

  kEpsilon = 64,  // A constant, and no weight, of which float16 would flush or blur some element.
};

bool IsTiny(float value) { return value != 0 && std::abs(value) < kSmallestNormal; }

// Before opset 11, a Pad's value and a Clip's lower bound are attributes.
float ValuePutInBy(const Node& node) {
  return node.Is("Pad")    ? node.GetOr<float>("value", 0)
         : node.Is("Clip") ? std::max(node.GetOr<float>("min", 0), 0.0F)
                           : 0;
}

uint8_t TraitsOf(const Tensor& tensor) {
  float largest = 0;
  bool has_tiny = false;
  for (const float value : tensor.To<float>()) {
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    has_tiny |= IsTiny(value);
  }
  const bool is_weight = tensor.size() >= kFewestWeights;
  return kConstant | (is_weight ? kData : 0) | (largest > kLargestSafe ? kHuge : 0) | (IsTiny(largest) ? kTiny : 0) |
         (has_tiny && !is_weight ? kEpsilon : 0);
}

// Whether `value` is a constant whose elements all pass `test`.
bool AllElements(const Value* value, absl::FunctionRef<bool(float)> test) {
  if (value == nullptr || !value->tensor || !(IsFloat(value->type) || IsInteger(value->type))) return false;
  return std::ranges::all_of(value->tensor->To<float>(), test);
}

bool IsCast(const Node& node) { return node.Is("Cast") || node.Is("CastLike"); }

class HalfAnalysis {
 public:
  HalfAnalysis(const FloatFlow& flow, int64_t opset)
      : flow_(flow), opset_(opset), traits_(flow.wires.size()), readers_(flow.wires.size()) {
    for (int index = 0; index < std::ssize(flow.steps); ++index) {
      for (const Port& port : flow.steps[index].reads) readers_[port.wire].push_back(index);
    }
  }

  std::vector<Wish> Wishes() && {
    SpreadTraits();
    for (const Step& step : flow_.steps) wishes_.push_back(WishOf(step));
    KeepUpstream([&](const Step& step, const Port& port) { return IsPole(step) && Has(port, kDelicate); },
                 [&](const Step& /*step*/) { return true; }, [&](const Port& port) { return Has(port, kDelicate); });
    KeepUpstream([&](const Step& step, const Port& port) { return NeedsDigits(step, port); },
                 [&](const Step& step) { return PassesDigits(step); }, [](const Port& /*port*/) { return true; });
    return std::move(wishes_);
  }

 private:
  bool Has(const Port& port, int traits) const { return (traits_[port.wire] & traits) != 0; }

  bool AnyHas(const std::vector<Port>& ports, int traits) const {
    return std::ranges::any_of(ports, [&](const Port& port) { return Has(port, traits); });
  }

  static bool IsIn(absl::string_view ops, const Step& step) {
    return step.kind == Step::Kind::kNode && IsListedIn(ops, step.node->op);
  }

  static bool IsNormOrAttention(const Step& step) {
    return step.kind == Step::Kind::kNode &&
           (absl::StrContains(step.node->op, "Norm") || absl::EndsWith(step.node->op, "Attention"));
  }

  static bool HasExponent(const Step& step, absl::FunctionRef<bool(float)> test) {
    return IsIn("Pow", step) && AllElements(step.operands[1], test);
  }

  static bool IsPole(const Step& step) {
    const auto is_whole = [](float power) { return power >= 0 && power == std::floor(power); };
    return IsIn(kPoles, step) || (IsIn("Pow", step) && !HasExponent(step, is_whole));
  }

  // Traits only grow, so this ends, also around a Loop.
  void SpreadTraits() {
    std::deque<int> waiting;
    for (int index = 0; index < std::ssize(flow_.steps); ++index) waiting.push_back(index);
    std::vector<bool> is_waiting(waiting.size(), true);
    for (; !waiting.empty(); waiting.pop_front()) {
      const Step& step = flow_.steps[waiting.front()];
      is_waiting[waiting.front()] = false;
      const uint8_t traits = step.writes.empty() ? 0 : TraitsOfResults(step);
      for (const Port& port : step.writes) {
        if ((traits & ~traits_[port.wire]) == 0) continue;
        traits_[port.wire] |= traits;
        for (const int reader : readers_[port.wire]) {
          if (!is_waiting[reader]) waiting.push_back(reader);
          is_waiting[reader] = true;
        }
      }
    }
  }

  uint8_t TraitsOfResults(const Step& step) const {
    if (step.kind == Step::Kind::kConstant) return TraitsOf(step.constant->tensor);
    if (step.kind == Step::Kind::kInput) {
      return kData | (step.constant != nullptr ? TraitsOf(step.constant->tensor) & (kHuge | kTiny) : 0);
    }
    if (step.is_opaque) return kData;
    const Node& node = *step.node;
    if (node.Is("Constant")) return TraitsOf(*flow_.wires[step.writes[0].wire].value->tensor);
    if (node.Is("ConstantOfShape")) {
      const Constant* value = node.Get<Constant>("value");
      return value != nullptr ? TraitsOf(value->tensor) : uint8_t{kConstant};
    }
    if (IsIn("DequantizeLinear", step)) return kData | kWide;
    if (node.Is("Range")) return kWide;
    if (IsCast(node) && step.operands[0]->type != DataType::kFloat32) return TraitsOfCast(*step.operands[0]);

    const uint8_t data = AnyHas(step.reads, kData) ? kData : 0;
    if (IsIn(kBounded, step) || IsNormOrAttention(step)) return data;
    const uint8_t huge = GivesHuge(step) ? kHuge : 0;
    if (IsIn(kProducts, step)) return data | huge;
    return data | huge | (GivesWide(step) ? kWide : 0) | (GivesDelicate(step, data != 0) ? kDelicate : 0);
  }

  static uint8_t TraitsOfCast(const Value& operand) {
    if (operand.type == DataType::kFloat64) return operand.tensor ? TraitsOf(*operand.tensor) : kData | kWide;
    if (!IsInteger(operand.type) || BitsOf(operand.type) <= 8) return operand.type == DataType::kBool ? 0 : kData;
    return operand.symbolic || operand.tensor ? kWide | kDelicate : kDelicate;
  }

  bool GivesHuge(const Step& step) const {
    if (const float value = ValuePutInBy(*step.node); std::isfinite(value) && std::abs(value) > kLargestSafe)
      return true;
    return std::ranges::any_of(step.reads, [&](const Port& port) {
      if (IsIn("Div", step) && port.position == 1) return Has(port, kTiny);
      // A huge bound of a Clip, Max or Min is never reached.
      const Value* value = flow_.wires[port.wire].value;
      return Has(port, kHuge) && !(IsIn("Clip", step) && port.position > 0) &&
             !(IsIn("Max", step) && AllElements(value, [](float x) { return x <= 0; })) &&
             !(IsIn("Min", step) && AllElements(value, [](float x) { return x >= 0; }));
    });
  }

  bool GivesWide(const Step& step) const {
    const bool is_inverse = IsIn("Reciprocal", step) || HasExponent(step, [](float power) { return power < 0; }) ||
                            (IsIn("Div", step) && Has(step.reads[0], kConstant));
    if (IsIn(kSums, step) || (is_inverse && AnyHas(step.reads, kDelicate))) return true;
    const auto is_no_other = [&](const Port& port) { return Has(port, kWide | kConstant); };
    return AnyHas(step.reads, kWide) &&
           (step.kind == Step::Kind::kPassage || std::ranges::all_of(step.reads, is_no_other));
  }

  bool GivesDelicate(const Step& step, bool is_data) const {
    const bool is_square = (IsIn("Mul", step) && step.reads[0].wire == step.reads[1].wire) ||
                           HasExponent(step, [](float power) { return power > 1; });
    if (is_square || IsIn(kSums, step) || IsIn("Cosh Exp Expm1 Sinh", step) || IsTiny(ValuePutInBy(*step.node)))
      return true;
    if (IsIn("Div", step) && !Has(step.reads[1], kConstant)) return false;
    return std::ranges::any_of(step.reads, [&](const Port& port) {
      return Has(port, kTiny | kEpsilon) || (Has(port, kDelicate) && Has(port, kData) == is_data);
    });
  }

  bool TakesHalf(const Step& step) const {
    if (step.kind != Step::Kind::kNode) return true;
    if (!step.node->IsStandard()) return IsIn(kVendorsWithHalf, step);
    // ONNX Runtime has no such kernel.
    if (IsIn("ScatterElements ScatterND", step)) return step.node->GetOr<std::string>("reduction", "none") == "none";
    std::vector<DataType> operands(step.node->inputs.size());
    std::vector<DataType> results(step.node->outputs.size());
    for (const Port& port : step.reads) operands[port.position] = DataType::kFloat16;
    for (const Port& port : step.writes) results[port.position] = DataType::kFloat16;
    return !IsIn(kSingleOnly, step) && CheckTypes(step.node->op, operands, results, kNewestOpset, opset_).ok();
  }

  Wish WishOf(const Step& step) const {
    if (step.is_opaque || !TakesHalf(step)) return Wish::kKeep;
    if (step.kind == Step::Kind::kOutput) return AnyHas(step.reads, kHuge) ? Wish::kKeep : Wish::kConvert;
    if (step.kind == Step::Kind::kInput) return AnyHas(step.writes, kHuge | kTiny) ? Wish::kKeep : Wish::kConvert;
    const bool is_product = IsIn(kProducts, step);
    const auto is_spoiled = [&](const Port& port) {
      if (step.kind == Step::Kind::kNode && IsAlwaysSingle(*step.node, port.position, /*is_input=*/true)) return false;
      // Any other reader of a tiny constant is kept only on the way into a pole.
      const bool is_factor = is_product ? port.position < 2 : IsIn("Div Mul", step);
      return Has(port, kHuge | kWide) || (Has(port, kTiny) && is_factor);
    };
    // A stored constant can be stored in both types, but a node's could only be cast back.
    const int unfit = step.kind == Step::Kind::kConstant ? kHuge : kHuge | kWide | kTiny | kEpsilon;
    if (std::ranges::any_of(step.reads, is_spoiled) || AnyHas(step.writes, unfit)) return Wish::kKeep;
    const auto is_weight = [&](const Port& port) { return Has(port, kConstant) && Has(port, kData); };
    return is_product || std::ranges::any_of(step.reads, is_weight) ? Wish::kConvert : Wish::kEither;
  }

  static bool NeedsDigits(const Step& step, const Port& port) {
    if (step.kind != Step::Kind::kNode || step.is_opaque) return false;
    if (step.node->Is("Cast")) return IsInteger(static_cast<DataType>(step.node->GetOr<int64_t>("to", 0)));
    if (step.node->Is("CastLike")) return IsInteger(step.operands[1]->type);
    return IsIn(kNeedAllDigits, step) || (IsIn("GridSample MaxRoiPool RoiAlign", step) && port.position == 1) ||
           (IsIn("NonMaxSuppression OneHot", step) && port.position == 0) ||
           IsAlwaysSingle(*step.node, port.position, /*is_input=*/true);
  }

  // A product ends the chain, unless it only multiplies positions by frequencies.
  bool PassesDigits(const Step& step) const {
    if (step.is_opaque || step.kind == Step::Kind::kInput || IsNormOrAttention(step)) return false;
    return !IsIn(kProducts, step) || !AnyHas(step.reads, kData);
  }

  // Keeps each step with an operand for which `is_start` holds. Then walks up from that operand, and keeps each writer
  // that `enters` accepts, going on through those of its operands that `follows` accepts.
  void KeepUpstream(absl::FunctionRef<bool(const Step&, const Port&)> is_start,
                    absl::FunctionRef<bool(const Step&)> enters, absl::FunctionRef<bool(const Port&)> follows) {
    std::vector<int> wires;
    for (size_t index = 0; index < flow_.steps.size(); ++index) {
      const Step& step = flow_.steps[index];
      for (const Port& port : step.reads) {
        if (!is_start(step, port)) continue;
        if (!IsAlwaysSingle(*step.node, port.position, /*is_input=*/true)) wishes_[index] = Wish::kKeep;
        wires.push_back(port.wire);
      }
    }
    for (std::vector<bool> seen(flow_.steps.size()); !wires.empty();) {
      const int index = flow_.wires[wires.back()].writer;
      wires.pop_back();
      if (seen[index] || !enters(flow_.steps[index])) continue;
      seen[index] = true;
      wishes_[index] = Wish::kKeep;
      for (const Port& port : flow_.steps[index].reads) {
        if (follows(port)) wires.push_back(port.wire);
      }
    }
  }

  const FloatFlow& flow_;
  int64_t opset_;
  std::vector<uint8_t> traits_;            // By wire.
  std::vector<std::vector<int>> readers_;  // Likewise.
  std::vector<Wish> wishes_;               // By step.
};

}  // namespace

std::vector<Wish> WishesForHalf(const FloatFlow& flow, int64_t opset) { return HalfAnalysis(flow, opset).Wishes(); }

bool IsAlwaysSingle(const Node& node, int position, bool is_input) {
  if (!is_input) {
    // The mean, and the inverse of the deviation.
    return absl::EndsWith(node.op, "LayerNormalization") && node.op != "EmbedLayerNormalization" &&
           (position == 1 || position == 2);
  }
  // The scales of a quantized cache.
  if (node.op == "GroupQueryAttention") return position == 12 || position == 13;
  return position > 0 && (node.op == "Resize" || node.op == "Upsample" || node.op == "Dropout");
}

}  // namespace untwist::internal
