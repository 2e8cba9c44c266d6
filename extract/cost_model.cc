#include "extract/cost_model.h"

#include <algorithm>
#include <cmath>

namespace untwist::internal {
namespace {

// Keeps sums of prices finite, whatever sizes a file claims.
constexpr double kMostElements = 1e15;

bool IsMatrixProduct(const Operation& operation) { return operation.name() == "MatMul" || operation.name() == "Gemm"; }

class OperationPricer {
 public:
  OperationPricer(const CostModel& model, const Operation& operation, const std::vector<bool>& weights)
      : model_(model), operation_(operation), weights_(weights) {}

  double Price() const {
    double price = model_.node;
    for (int port = operation_.operands; port < operation_.ports(); ++port) price += model_.written_byte * Bytes(port);
    if (operation_.name() == "Conv" && operation_.op != nullptr) return price + Convolution();
    if (!operation_.signature) return price;
    return price + (IsMatrixProduct(operation_) ? MatrixProduct() : Runs() + Strides());
  }

 private:
  const Axes& axes() const { return operation_.signature->axes; }
  double Elements(int port) const { return model_.Typical(Product(operation_.spelling.shapes[port])); }
  double Bytes(int port) const {
    return model_.Bytes(operation_.types[port], Product(operation_.spelling.shapes[port]));
  }

  double Extent(const Axis& axis) const {
    double extent = 1;
    for (const Dim& size : axis.sizes) extent = std::max(extent, model_.Typical(size));
    return extent;
  }

  // The points of all axes but the innermost run, which is the last axis and a scalable one around it.
  double Runs() const {
    size_t outer = axes().empty() ? 0 : axes().size() - 1;
    if (outer > 0 && axes()[outer].kind == Axis::Kind::kFree && axes()[outer - 1].kind == Axis::Kind::kScalable)
      --outer;
    double runs = 1;
    for (size_t i = 0; i < outer; ++i) runs *= Extent(axes()[i]);
    return model_.run * std::min(runs, kMostElements);
  }

  double Strides() const {
    const std::string& name = operation_.name();
    const bool combines = name.starts_with("Reduce") || name.starts_with("Arg") || name.ends_with("Softmax");
    const auto acts = [](const Axis& axis) { return axis.role != 0 || axis.kind != Axis::Kind::kFree; };
    const bool strided = combines && !axes().empty() && std::any_of(axes().begin(), axes().end() - 1, acts);
    return strided ? model_.strided_byte * Bytes(0) : 0;
  }

  double Convolution() const {
    const Shape& weight = operation_.spelling.shapes[1];
    if (weight.empty()) return 0;
    return model_.multiply_add * Elements(operation_.operands) *
           model_.Typical(Product(absl::MakeSpan(weight).subspan(1)));
  }

  double MatrixProduct() const {
    const Spelling& spelling = operation_.spelling;
    const int left = std::get<Spelling::Port>(spelling.operands[0]).index;
    const int right = std::get<Spelling::Port>(spelling.operands[1]).index;
    double points = 1;
    for (const Axis& axis : axes()) points *= Extent(axis);
    const Shape& result = spelling.shapes.back();
    const double matrices =
        model_.Typical(Product(absl::MakeSpan(result).first(std::max<size_t>(result.size(), 2) - 2)));

    double repacked = 0;
    if (weights_[left] && !weights_[right]) repacked += Bytes(left) * matrices + Bytes(right) / 2;
    if (spelling.node.GetOr<int64_t>("transA", 0) != 0 && !weights_[left]) repacked += Bytes(left) / 2;
    if (spelling.node.GetOr<int64_t>("transB", 0) != 0 && !weights_[right]) repacked += Bytes(right) / 2;
    return model_.multiply_add * std::min(points, kMostElements) + model_.repacked_byte * repacked +
           model_.run * matrices;
  }

  const CostModel& model_;
  const Operation& operation_;
  const std::vector<bool>& weights_;
};

}  // namespace

// In both, storing a byte costs more than computing it in any way, so that folding grows a file by no more than a few
// hundred bytes for each node that it saves.
std::optional<CostModel> CostModel::Named(absl::string_view name) {
  if (name == "bytes")
    return CostModel{.node = 1024, .reshape = 512, .stored_byte = 4, .written_byte = 1, .transposed_byte = 1};
  if (name != "cpu") return std::nullopt;
  return CostModel{.node = 1000,
                   .reshape = 500,
                   .stored_byte = 2,
                   .written_byte = 0.05,
                   .transposed_byte = 0.05,
                   .transposed_run = 4,
                   .run = 10,
                   .swapped_element = 0.5,
                   .multiply_add = 0.03,
                   .repacked_byte = 0.2,
                   .strided_byte = 0.2};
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
  return std::round(OperationPricer(*this, operation, weights).Price());
}

double CostModel::OfView(DataType type, const Layout& layout) const {
  const Dim size = Product(layout.sizes());
  const Ints& perm = layout.perm();
  double runs = transposed_run * Typical(size);
  if (perm.back() == layout.rank() - 1) runs /= Typical(layout.sizes().back());
  if (perm == Ints{1, 0} || perm == Ints{0, 2, 1}) runs = swapped_element * Typical(size);
  return std::round(node + (written_byte + transposed_byte) * Bytes(type, size) + runs);
}

// One more for a float: between a DequantizeLinear and its user, a Reshape would keep the runtime from fusing the two.
double CostModel::OfReshape(DataType type) const { return std::round(reshape) + (IsFloat(type) ? 1 : 0); }

double CostModel::OfStoring(double bytes) const { return std::round(stored_byte * bytes); }

}  // namespace untwist::internal
