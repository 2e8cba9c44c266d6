#include "frontend/verify/inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <utility>

#include "ir/declared.h"
#include "ir/ops/numeric.h"
#include "ir/ops/support.h"
#include "ir/small_float.h"

namespace untwist::internal {
namespace {

constexpr int64_t kMostElements = int64_t{1} << 28;
constexpr int kSequenceLength = 3;

// The size of the axis that input `port` of `node` indexes, if it does.
std::optional<int64_t> TableOf(const Node& node, size_t port, const Inference& inference, const Feeds& stored) {
  const bool has_axis = node.Is("Gather") || node.Is("GatherElements") || node.Is("ScatterElements");
  if (port != 1 || (!has_axis && !node.Is("GatherND") && !node.Is("ScatterND"))) return std::nullopt;
  std::optional<Ints> dims;
  if (const auto data = inference.values.find(node.inputs[0]); data != inference.values.end()) {
    if (data->second.shape) dims = ToInts(*data->second.shape);
  } else if (const auto weight = stored.find(node.inputs[0]); weight != stored.end()) {
    dims = weight->second.dims();
  }
  if (!dims || dims->empty()) return std::nullopt;
  const absl::StatusOr<int> axis = NormalizeAxis(node.GetOr<int64_t>("axis", 0), dims->size());
  return has_axis && axis.ok() ? (*dims)[*axis] : std::ranges::min(*dims);
}

// Follows uses backwards, from where a value is an index or a mask to the inputs that it comes from.
absl::flat_hash_map<std::string, IntegerUse> IntegerUses(const Model& model, const Inference& inference) {
  absl::flat_hash_map<std::string, IntegerUse> uses;
  if (std::ranges::none_of(model.graph.inputs, [](const auto& input) { return IsInteger(input.WholeType().type); })) {
    return uses;
  }
  const Feeds stored = StoredTensors(model);
  // Inference does not tell of the values in subgraphs.
  const auto is_integer = [&](const Node& node, const std::string& output) {
    const auto found = inference.values.find(output);
    if (found != inference.values.end()) return IsInteger(found->second.type);
    return node.Is("Cast") ? IsInteger(static_cast<DataType>(node.GetOr<int64_t>("to", 0))) : KeepsElements(node, 0);
  };
  for (const Node* next : NodesBackwards(model.graph)) {
    const Node& node = *next;
    if (node.Is("Shape") || node.Is("Size")) continue;
    for (size_t port = 0; port < node.inputs.size(); ++port) {
      IntegerUse use = uses[node.inputs[port]];
      const auto limit = [&](std::optional<int64_t> table) {
        if (table) use.table = std::min(use.table.value_or(*table), *table);
      };
      limit(TableOf(node, port, inference, stored));
      for (const std::string& output : node.outputs) {
        if (output.empty()) continue;
        const bool is_cast = port == 0 && (node.Is("Cast") || node.Is("CastLike"));
        if (KeepsElements(node, port)) limit(uses[output].table);
        use.is_mask |= is_integer(node, output) ? uses[output].is_mask : is_cast;
      }
      uses[node.inputs[port]] = use;
    }
  }
  return uses;
}

// The values that an input of `type` should take, those that tell the most first.
std::vector<double> AimsOf(DataType type, const std::set<double>& marks, const IntegerUse& use,
                           const std::set<int64_t>& rows, bool may_count_back) {
  std::vector<double> aims;
  if (use.table) aims.assign(rows.begin(), rows.end());
  if (IsInteger(type)) aims.insert(aims.end(), {0, 1});
  aims.insert(aims.end(), marks.begin(), marks.end());
  for (const double mark : marks) {
    const double step = IsFloat(type) ? std::max(std::abs(mark) / 64, 0x1p-10) : 1;
    aims.insert(aims.end(), {mark + step, mark - step});
  }
  if (IsFloat(type)) {
    std::erase_if(aims, [&](double aim) { return std::abs(aim) > LargestFloat(type); });
    return aims;
  }
  if (use.table) aims.insert(aims.end(), {static_cast<double>(*use.table - 1), -1});
  std::set<double> seen;
  std::vector<double> valid;
  for (const double aim : aims) {
    const int64_t whole = std::llround(aim);
    const bool indexes = !use.table || (whole < *use.table && whole >= (may_count_back ? -*use.table : 0));
    const auto value = static_cast<double>(whole);
    if (indexes && InRange(value, type) && seen.insert(value).second) valid.push_back(value);
  }
  return valid;
}

absl::StatusOr<Datum> SampleInput(const Declaration& input, const IntegerUse& use, const Landmarks& landmarks,
                                  Sampler& sampler, Budget& budget) {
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
    RETURN_IF_ERROR(budget.AdmitInput(CountElements(dims).value_or(0)));
    ASSIGN_OR_RETURN(const Tensor tensor, sampler.Sample(type.type, dims, use));
    datum.tensors.push_back(sampler.Aimed(tensor, input.name, use, landmarks));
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
  if (sampling_.spread != Spread::kSigned) return Uniform(0.1, 0.9) + (sampling_.spread == Spread::kAboveOne ? 1 : 0);
  const double first = Uniform(-1, 1);
  return first + Uniform(-2, 2);
}

int64_t Sampler::NextFlag() {
  return 1 - std::popcount(static_cast<unsigned>(sampling_.seed) & (2 * flags_++ + 1)) % 2;
}

int64_t Sampler::NextInteger(DataType type, const IntegerUse& use, bool is_count) {
  if (sampling_.spread == Spread::kZeroIntegers) return 0;
  if (use.table)
    return Between(0, std::max<int64_t>(*use.table - 1, 0) / (sampling_.spread == Spread::kSigned ? 1 : 2));
  if (sampling_.spread == Spread::kAboveOne) return 1;
  if (BitsOf(type) <= 8 && sampling_.spread == Spread::kSigned && !is_count) return Between(0, 255);
  if (use.is_mask) return sampling_.spread != Spread::kSigned || Between(0, 3) > 0 ? 1 : 0;
  if (sampling_.spread != Spread::kSigned || is_count) return Between(1, 3);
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
    const double largest = LargestFloat(type);
    std::vector<double> values(*count);
    for (double& value : values) value = std::clamp(NextFloat() * sampling_.scale + 0.0, -largest, largest);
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
  for (int64_t i = 0; is_mask && sampling_.seed % 2 == 0 && i < *count; i += row) values[i] = 1;
  return Tensor::From(type, dims, values);
}

Tensor Sampler::Aimed(const Tensor& tensor, const std::string& name, const IntegerUse& use,
                      const Landmarks& landmarks) {
  const DataType type = tensor.type();
  const bool aims_at_it =
      IsInteger(type) ? sampling_.aim != Sampling::Aim::kNone : IsFloat(type) && sampling_.aim == Sampling::Aim::kAll;
  if (!aims_at_it) return tensor;
  const std::vector<double> aims = AimsOf(type, landmarks.values.at(name), use, landmarks.rows, sampling_.round > 0);
  if (aims.empty()) return tensor;
  const int64_t count = std::ssize(aims);
  std::vector<double> values = tensor.To<double>();
  if (sampling_.round == 0) {
    // Indices start at the front and all else at the back, so that a mask does not hide the rows that were aimed at.
    const int64_t size = std::ssize(values);
    for (int64_t i = 0; i < std::min(size, std::max(count, size / 2)); ++i) {
      values[use.table ? i : size - 1 - i] = aims[i % count];
    }
  } else if (sampling_.round % 2 == 1) {
    std::ranges::fill(values, aims[(sampling_.round / 2 + 1) % count]);
  } else {
    for (double& value : values) value = Between(0, 3) > 0 ? aims[Between(0, count - 1)] : value;
  }
  return Tensor::From(type, tensor.dims(), std::move(values));
}

Tensor Sampler::Perturb(const Tensor& tensor) {
  std::vector<double> values = tensor.To<double>();
  for (double& value : values) value = value == 0 ? Uniform(0, 0.25) : value * Uniform(0.75, 1.25);
  return Tensor::From(tensor.type(), tensor.dims(), values);
}

absl::StatusOr<absl::flat_hash_map<std::string, Datum>> SampleInputs(const Model& model, const Inference& inference,
                                                                     const Landmarks& landmarks, Sampler& sampler,
                                                                     Budget& budget) {
  absl::flat_hash_map<std::string, IntegerUse> uses = IntegerUses(model, inference);
  absl::flat_hash_map<std::string, Datum> feeds;
  for (const Declaration& input : model.graph.inputs) {
    absl::StatusOr<Datum> datum = SampleInput(input, uses[input.name], landmarks, sampler, budget);
    RETURN_IF_ERROR(At("input " + Quoted(input.name), datum.status()));
    feeds[input.name] = *std::move(datum);
  }
  return feeds;
}

}  // namespace untwist::internal
