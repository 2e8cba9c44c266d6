#include "extract/target/cost_model.h"

#include <algorithm>
#include <cmath>

#include "ir/names.h"

namespace untwist::internal {
namespace {

// Keeps sums of prices finite, whatever sizes a file claims.
constexpr double kMostElements = 1e15;

constexpr double kLongRun = 64;
constexpr double kVector = 8;

// A transpose of this many runs takes a few microseconds, however it is done. Below that, fewer nodes and bytes win.
constexpr double kFreeRuns = 2048;

// Many converters have no Range, so one on constants costs more than its result does, up to this many bytes.
constexpr double kLargestStoredRange = 16 << 10;

bool IsMatrixProduct(const Operation& operation) { return operation.name() == "MatMul" || operation.name() == "Gemm"; }

class OperationPricer {
 public:
  OperationPricer(const CostModel& model, const Operation& operation, const std::vector<bool>& weights)
      : model_(model), operation_(operation), weights_(weights) {}

  double Price() const {
    double written = 0;
    for (int port = operation_.operands; port < operation_.ports(); ++port) written += Bytes(port);
    const double price = model_.node + model_.written_byte * written + Surcharge(written);
    if (operation_.op == nullptr) return price;
    if (operation_.name() == "Range" && IsOnWeights() && written <= kLargestStoredRange)
      return price + model_.OfStoring(written);
    if (operation_.name() == "Conv") return price + Reading() + Convolution();
    if (operation_.name() == "BatchNormalization") return price;  // It runs in blocks of channels, as a Conv does.
    if (IsMatrixProduct(operation_))
      return price + Reading() + (operation_.signature ? MatrixProduct() : FixedMatrixProduct());
    // What is computed from weights alone is computed once, so no access pattern makes it worth storing.
    if (IsOnWeights()) return price;
    return price + ComputedSizes() + Windows() + (operation_.signature ? Runs() + Strides() : 0);
  }

 private:
  const Axes& axes() const { return operation_.signature->axes; }
  double Elements(int port) const { return model_.Typical(Product(operation_.spelling.shapes[port])); }
  double Bytes(int port) const {
    return model_.Bytes(operation_.types[port], Product(operation_.spelling.shapes[port]));
  }

  bool IsOnWeights() const { return std::find(weights_.begin(), weights_.end(), false) == weights_.end(); }

  // A Resize that is given sizes works out its scales each time that they may have changed.
  double ComputedSizes() const {
    constexpr size_t kWithSizes = 4;
    const Spelling& spelling = operation_.spelling;
    const bool has_sizes = operation_.name() == "Resize" && spelling.operands.size() == kWithSizes;
    return has_sizes && !ToInts(spelling.shapes.back()) ? model_.node : 0;
  }

  double Reading() const { return model_.read_byte * (Bytes(0) + Bytes(1)); }

  double Windows() const {
    const std::string& name = operation_.name();
    const std::vector<Shape>& shapes = operation_.spelling.shapes;
    if (name.starts_with("Global")) return model_.is_onnx_runtime ? model_.written_byte * Bytes(0) : 0;
    if (name == "MaxPool" || name == "AveragePool" || name == "LpPool") return model_.window_element * Elements(0);
    if (name != "Resize" || shapes[0].size() != shapes.back().size()) return 0;
    const auto mode = operation_.spelling.node.GetOr<std::string>("mode", "nearest");
    double fetched = Elements(operation_.operands);
    for (size_t axis = 0; axis < shapes[0].size(); ++axis) {
      if (shapes[0][axis] != shapes.back()[axis]) fetched *= mode == "nearest" ? 1 : mode == "linear" ? 2 : 4;
    }
    return model_.window_element * fetched;
  }

  double Extent(const Axis& axis) const {
    double extent = 1;
    for (const Dim& size : axis.sizes) extent = std::max(extent, model_.Typical(size));
    return extent;
  }

  double Surcharge(double written) const {
    const Node& node = operation_.spelling.node;
    const auto found = model_.surcharges.find(OperatorOf(node));
    if (found == model_.surcharges.end()) return 0;
    return found->second.node +
           written * (found->second.written_byte + (IsStrided(operation_) ? found->second.strided_byte : 0));
  }

  // The innermost run is the last axis, and a scalable one around it.
  double Runs() const {
    size_t outer = axes().empty() ? 0 : axes().size() - 1;
    if (outer > 0 && axes()[outer].kind == Axis::Kind::kFree && axes()[outer - 1].kind == Axis::Kind::kScalable)
      --outer;
    double runs = 1;
    double length = 1;
    for (size_t i = 0; i < axes().size(); ++i) (i < outer ? runs : length) *= Extent(axes()[i]);
    // These copy each run of the operand once, and then repeat whole blocks.
    if (operation_.name() == "Tile" || operation_.name() == "Expand") runs = std::min(runs, Elements(0));
    // A Gather reads one row of its table for each index, and not every row.
    if (operation_.name() == "Gather" && Elements(1) > 1) runs = std::min(runs, Elements(operation_.operands));
    return outer > 0 && length < kLongRun ? model_.run * std::min(runs, kMostElements) : 0;
  }

  double Strides() const {
    const std::string& name = operation_.name();
    const bool combines = name.starts_with("Reduce") || name.starts_with("Arg") || name.ends_with("Softmax");
    if (!combines) return 0;
    const double passes = model_.is_onnx_runtime && name.ends_with("Softmax") ? 2 : 1;
    const double reading = passes * model_.written_byte * Bytes(0);
    if (!IsStrided(operation_)) return reading;
    return reading + model_.strided_byte * Bytes(0) + (model_.is_onnx_runtime ? SlowKernel() : 0);
  }

  // ONNX Runtime makes a transposed copy for a strided Softmax. It reduces [1,49,1280] along axis 1 a column at a time,
  // and takes six times as long as for [1,1280,49] along axis 2. With a batch of 2 or more it takes no longer.
  double SlowKernel() const {
    if (operation_.name().ends_with("Softmax")) return (model_.written_byte + model_.transposed_byte) * Bytes(0);
    if (axes().size() != 2) return 0;
    return model_.written_byte * Bytes(0) + (Extent(axes()[0]) < kLongRun ? model_.run * Extent(axes()[1]) : 0);
  }

  // ONNX Runtime convolves images in blocks of channels. For any other Conv it copies each window to a row of a matrix.
  double Convolution() const {
    const Shape& weight = operation_.spelling.shapes[1];
    if (weight.size() < 2) return 0;
    const double results = Elements(operation_.operands);
    const double kernel = model_.Typical(Product(absl::MakeSpan(weight).subspan(2)));
    const double groups = std::max(1.0, static_cast<double>(operation_.spelling.node.GetOr<int64_t>("group", 1)));
    const double inputs = model_.Typical(weight[1]);
    const double outputs = std::max(1.0, model_.Typical(weight[0]) / groups);
    const bool is_depthwise = groups > 1 && inputs == 1 && outputs == 1;
    const bool fills_blocks = std::fmod(inputs, kVector) == 0 && std::fmod(outputs, kVector) == 0;
    const bool is_blocked = weight.size() == 4 && (groups == 1 || is_depthwise || fills_blocks);
    const double copied = is_blocked || kernel == 1 ? 0 : results / outputs * inputs * kernel;
    // A depthwise Conv loads an element for each multiply-add.
    const double multiply_adds = results * inputs * kernel * (is_depthwise && model_.is_onnx_runtime ? 2 : 1);
    return model_.multiply_add * multiply_adds + model_.window_element * copied;
  }

  double FixedMatrixProduct() const {
    const Shape& left = operation_.spelling.shapes[0];
    const bool transposed = operation_.spelling.node.GetOr<int64_t>("transA", 0) != 0;
    const double inner = left.empty() ? 1 : model_.Typical(transposed ? left.front() : left.back());
    return model_.multiply_add * inner * Elements(operation_.operands);
  }

  double MatrixProduct() const {
    const Spelling& spelling = operation_.spelling;
    const int left = std::get<Spelling::Port>(spelling.operands[0]).index;
    const int right = std::get<Spelling::Port>(spelling.operands[1]).index;
    double points = 1;
    for (const Axis& axis : axes()) points *= Extent(axis);
    const Shape& result = spelling.shapes.back();
    const Shape& stack = spelling.shapes[right];
    const Dim matrix = stack.end()[-2] * stack.back();
    const bool is_one_matrix = Product(stack) == matrix;
    const double products =
        is_one_matrix ? 1 : model_.Typical(Product(absl::MakeSpan(result).first(result.size() - 2)));

    double repacked = 0;
    if (!weights_[right] || !is_one_matrix) repacked += products * model_.Bytes(operation_.types[right], matrix);
    if (!weights_[right] && spelling.node.GetOr<int64_t>("transB", 0) != 0) repacked += Bytes(right);
    if (spelling.node.GetOr<int64_t>("transA", 0) != 0) repacked += 2 * Bytes(left);
    // A weight on the left is read from memory in an order that suits no cache.
    if (weights_[left] && !weights_[right]) repacked += Bytes(left);
    // A bias is copied into the result, which the product then adds to.
    const double bias = operation_.operands > 2 ? model_.written_byte * Bytes(operation_.operands) * 3 / 4 : 0;
    // Columns are computed a vector at a time.
    const double columns = model_.Typical(result.back());
    points *= std::ceil(columns / kVector) * kVector / columns;
    return model_.multiply_add * std::min(points, kMostElements) + model_.repacked_byte * repacked +
           model_.run * products + bias;
  }

  const CostModel& model_;
  const Operation& operation_;
  const std::vector<bool>& weights_;
};

}  // namespace

bool IsStrided(const Operation& operation) {
  if (!operation.signature || operation.signature->axes.empty()) return false;
  const Axes& axes = operation.signature->axes;
  const auto acts = [](const Axis& axis) { return axis.role != 0 || axis.kind != Axis::Kind::kFree; };
  return std::any_of(axes.begin(), axes.end() - 1, acts);
}

// In both, storing a byte costs more than computing it in any way, so that folding grows a file by no more than a few
// hundred bytes for each node that it saves.
std::optional<CostModel> CostModel::Named(absl::string_view name) {
  if (name == "bytes")
    return CostModel{.node = 1024, .reshape = 512, .stored_byte = 4, .written_byte = 1, .transposed_byte = 1};
  if (name != "cpu") return std::nullopt;
  return CostModel{.node = 320,
                   .reshape = 310,
                   .stored_byte = 1.5,
                   .written_byte = 0.04,
                   .transposed_byte = 0.009,
                   .transposed_run = 6.4,
                   .run = 5.6,
                   .swapped_element = 0.06,
                   .rearranged_int8_byte = 4,
                   .multiply_add = 0.022,
                   .read_byte = 0.02,
                   .window_element = 0.42,
                   .repacked_byte = 0.0073,
                   .is_onnx_runtime = true};
}

double CostModel::Typical(const Dim& dim) const {
  if (dim.is_unknown()) return static_cast<double>(other_size);
  const double size = dim.Evaluate([&](const Dim::Atom& symbol) {
    const auto found = sizes.find(symbol.name);
    return static_cast<double>(found != sizes.end() ? found->second : other_size);
  });
  return dim == 0 ? 0 : std::clamp(size, 1.0, kMostElements);
}

double CostModel::Bytes(DataType type, const Dim& elements) const {
  constexpr int kUnknownBits = 32;
  return Typical(elements) * (BitsOf(type) > 0 ? BitsOf(type) : kUnknownBits) / 8;
}

double CostModel::OfOperation(const Operation& operation, const std::vector<bool>& weights) const {
  constexpr double kPreferredPart = 0.25;
  const double part = preferred.contains(operation.name()) ? kPreferredPart : 1;
  return std::round(part * OperationPricer(*this, operation, weights).Price());
}

double CostModel::OfView(DataType type, const Layout& layout) const {
  const Dim size = Product(layout.sizes());
  const Ints& perm = layout.perm();
  const double length = perm.back() == layout.rank() - 1 ? Typical(layout.sizes().back()) : 1;
  double runs = length < kLongRun ? transposed_run * std::max(0.0, Typical(size) / length - kFreeRuns) : 0;
  if (perm == Ints{1, 0} || perm == Ints{0, 2, 1}) runs = swapped_element * std::max(0.0, Typical(size) - kFreeRuns);
  const double per_byte = written_byte + transposed_byte + (type == DataType::kInt8 ? rearranged_int8_byte : 0);
  return std::round(node + per_byte * Bytes(type, size) + runs);
}

double CostModel::OfReshape(DataType type, const Dim& elements) const {
  return std::round(reshape + (type == DataType::kInt8 ? rearranged_int8_byte * Typical(elements) : 0));
}

double CostModel::OfStoring(double bytes) const { return std::round(stored_byte * bytes); }

}  // namespace untwist::internal
