#include "frontend/verify/inputs.h"

#include <algorithm>
#include <bit>

#include "ir/declared.h"
#include "ir/ops/numeric.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 28;
constexpr int kSequenceLength = 3;

// The size of the axis that input `port` of `node` indexes, if it does.
std::optional<int64_t> TableOf(const Node& node, size_t port, const Inference& inference) {
  const bool has_axis = node.Is("Gather") || node.Is("GatherElements") || node.Is("ScatterElements");
  if (port != 1 || (!has_axis && !node.Is("GatherND") && !node.Is("ScatterND"))) return std::nullopt;
  const auto data = inference.values.find(node.inputs[0]);
  if (data == inference.values.end() || !data->second.shape) return std::nullopt;
  const std::optional<Ints> dims = ToInts(*data->second.shape);
  if (!dims || dims->empty()) return std::nullopt;
  const absl::StatusOr<int> axis = NormalizeAxis(node.GetOr<int64_t>("axis", 0), dims->size());
  return has_axis && axis.ok() ? (*dims)[*axis] : std::ranges::min(*dims);
}

// Whether the results of `node` hold elements of input `port`, and no others.
bool PassesOn(const Node& node, size_t port) {
  const auto is = [&](absl::string_view op) { return node.Is(op); };
  constexpr absl::string_view kMovers[] = {"Cast",     "Expand", "Flatten",   "Gather",   "GatherND",
                                           "Identity", "Pad",    "Reshape",   "Slice",    "Split",
                                           "Squeeze",  "Tile",   "Transpose", "Unsqueeze"};
  return is("Concat") || (is("Where") && port > 0) || (port == 0 && std::ranges::any_of(kMovers, is));
}

// Follows uses backwards, from where a value is an index or a mask to the inputs that it comes from.
absl::flat_hash_map<std::string, IntegerUse> IntegerUses(const Graph& graph, const Inference& inference) {
  absl::flat_hash_map<std::string, IntegerUse> uses;
  for (auto index = inference.order.rbegin(); index != inference.order.rend(); ++index) {
    const Node& node = graph.nodes[*index];
    if (node.Is("Shape") || node.Is("Size")) continue;
    for (size_t port = 0; port < node.inputs.size(); ++port) {
      IntegerUse use = uses[node.inputs[port]];
      const auto limit = [&](std::optional<int64_t> table) {
        if (table) use.table = std::min(use.table.value_or(*table), *table);
      };
      limit(TableOf(node, port, inference));
      for (const std::string& output : node.outputs) {
        if (output.empty()) continue;
        const bool is_cast = port == 0 && (node.Is("Cast") || node.Is("CastLike"));
        if (PassesOn(node, port)) limit(uses[output].table);
        use.is_mask |= IsInteger(inference.values.at(output).type) ? uses[output].is_mask : is_cast;
      }
      uses[node.inputs[port]] = use;
    }
  }
  return uses;
}

absl::StatusOr<Datum> SampleInput(const Declaration& input, const IntegerUse& use, Sampler& sampler) {
  using Kind = ComposedType::Container::Kind;
  ComposedType type = input.WholeType();
  std::erase_if(type.containers, [](const auto& container) { return container.kind == Kind::kOptional; });
  const bool is_sequence = type.containers.size() == 1 && type.containers[0].kind == Kind::kSequence;
  if (!type.containers.empty() && !is_sequence) return Unsupported("cannot make values of its type");
  Ints dims;
  for (const DeclaredDim& dim : type.shape.value_or(std::vector<DeclaredDim>(1))) {
    dims.push_back(FixedSizeOf(dim).value_or(kSequenceLength));
  }
  Datum datum = {is_sequence ? Datum::Kind::kSequence : Datum::Kind::kTensor};
  for (int i = 0; i < (is_sequence ? kSequenceLength : 1); ++i) {
    ASSIGN_OR_RETURN(datum.tensors.emplace_back(), sampler.Sample(type.type, dims, use));
  }
  return datum;
}

}  // namespace

Feeds DefaultsOf(const Model& model) {
  absl::flat_hash_set<absl::string_view> names;
  for (const Declaration& input : model.graph.inputs) names.insert(input.name);
  Feeds defaults;
  for (const Constant& constant : model.graph.constants) {
    if (names.contains(constant.name)) defaults[constant.name] = constant.tensor;
  }
  return defaults;
}

std::vector<Declaration> InputsOf(const Model& model) {
  const Feeds constants = model.ir_version < 4 ? DefaultsOf(model) : Feeds();
  std::vector<Declaration> inputs = model.graph.inputs;
  std::erase_if(inputs, [&](const Declaration& input) { return constants.contains(input.name); });
  return inputs;
}

double Sampler::NextFloat() {
  if (spread_ != Spread::kSigned) return Uniform(0.1, 0.9) + (spread_ == Spread::kAboveOne ? 1 : 0);
  const double first = Uniform(-1, 1);
  return first + Uniform(-2, 2);
}

int64_t Sampler::NextFlag() { return 1 - std::popcount(static_cast<unsigned>(seed_) & (2 * flags_++ + 1)) % 2; }

int64_t Sampler::NextInteger(DataType type, const IntegerUse& use, bool is_count) {
  if (spread_ == Spread::kZeroIntegers) return 0;
  if (use.table) return Between(0, std::max<int64_t>(*use.table - 1, 0) / (spread_ == Spread::kSigned ? 1 : 2));
  if (spread_ == Spread::kAboveOne) return 1;
  if (BitsOf(type) <= 8 && spread_ == Spread::kSigned && !is_count) return Between(0, 255);
  if (use.is_mask) return spread_ != Spread::kSigned || Between(0, 3) > 0 ? 1 : 0;
  if (spread_ != Spread::kSigned || is_count) return Between(1, 3);
  const int64_t magnitude = Between(1, 9);
  return CategoryOf(type) == Category::kSigned && Between(0, 1) == 0 ? -magnitude : magnitude;
}

absl::StatusOr<Tensor> Sampler::Sample(DataType type, const Ints& dims, const IntegerUse& use) {
  const std::optional<int64_t> count = CountElements(dims);
  if (!count || *count > kMostElements) return Unsupported("cannot hold a value of shape ", ToString(ToShape(dims)));
  if (type == DataType::kString) {
    std::vector<std::string> words(*count);
    for (std::string& word : words) word = absl::StrCat(Between(0, 99));
    return Tensor::FromStrings(dims, std::move(words));
  }
  if (!IsReal(type)) return Unsupported("cannot make values of type ", NameOf(type));
  if (IsFloat(type)) {
    std::vector<double> values(*count);
    for (double& value : values) value = NextFloat();
    return Tensor::From(type, dims, values);
  }
  Ints values(*count);
  if (type == DataType::kBool) {
    for (int64_t& value : values) value = *count == 1 ? NextFlag() : std::min<int64_t>(Between(0, 2), 1);
  } else {
    for (int64_t& value : values) value = NextInteger(type, use, *count == 1);
  }
  // Attention needs a first position that is not masked.
  const bool is_mask = type == DataType::kBool ? *count > 1 : use.is_mask && !use.table && BitsOf(type) > 8;
  const int64_t row = dims.empty() ? 1 : dims.back();
  for (int64_t i = 0; is_mask && seed_ % 2 == 0 && i < *count; i += row) values[i] = 1;
  return Tensor::From(type, dims, values);
}

Tensor Sampler::Perturb(const Tensor& tensor) {
  std::vector<double> values = tensor.To<double>();
  for (double& value : values) value = value == 0 ? Uniform(0, 0.25) : value * Uniform(0.75, 1.25);
  return Tensor::From(tensor.type(), tensor.dims(), values);
}

absl::StatusOr<absl::flat_hash_map<std::string, Datum>> SampleInputs(const Model& model, const Inference& inference,
                                                                     Sampler& sampler) {
  absl::flat_hash_map<std::string, IntegerUse> uses = IntegerUses(model.graph, inference);
  absl::flat_hash_map<std::string, Datum> feeds;
  for (const Declaration& input : model.graph.inputs) {
    absl::StatusOr<Datum> datum = SampleInput(input, uses[input.name], sampler);
    RETURN_IF_ERROR(At("input " + Quoted(input.name), datum.status()));
    feeds[input.name] = *std::move(datum);
  }
  return feeds;
}

}  // namespace untwist::internal
