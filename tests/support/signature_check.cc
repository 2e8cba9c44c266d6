#include "tests/support/signature_check.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "bench/graphs/text_graph.h"
#include "ir/infer.h"
#include "ir/ops/support.h"
#include "ir/run.h"

namespace untwist::internal {
namespace {

constexpr int kTrialsPerPort = 12;

// `shape` with a size for each symbol.
Ints Concrete(const Shape& shape) {
  Ints dims;
  for (const Dim& dim : shape) {
    dims.push_back(std::llround(dim.Evaluate([](const Dim::Atom& symbol) { return 2.0 + symbol.id % 3; })));
  }
  return dims;
}

Tensor Permuted(const Tensor& tensor, const Layout& layout) {
  return Layout::Transposing(ToShape(Concrete(layout.sizes())), layout.perm()).Apply(tensor);
}

// Sums may be reordered, so floats need only be close.
bool Close(const Tensor& a, const Tensor& b) {
  if (a == b) return true;
  if (a.type() != b.type() || a.dims() != b.dims() || !IsFloat(a.type())) return false;
  const double tolerance = BitsOf(a.type()) < 32 ? 1e-2 : 1e-4;
  const std::vector<double> left = a.To<double>();
  const std::vector<double> right = b.To<double>();
  return std::equal(left.begin(), left.end(), right.begin(), [&](double x, double y) {
    return x == y || (std::isnan(x) && std::isnan(y)) || std::abs(x - y) <= tolerance * (1 + std::abs(x));
  });
}

// The prime factors and the atoms of the sizes in `shape`, in order.
Shape Factors(const Shape& shape) {
  Shape factors;
  for (Dim rest : shape) {
    for (const int64_t prime : {2, 3, 5, 7}) {
      while (const std::optional<Dim> quotient = ExactDiv(rest, prime)) {
        factors.emplace_back(prime);
        rest = *quotient;
      }
    }
    if (rest != 1) factors.push_back(rest);
  }
  return factors;
}

class Checker {
 public:
  explicit Checker(absl::string_view text) : model_(ParseModel(text)), node_(model_.graph.nodes.back()) {}

  absl::StatusOr<int> Run() {
    ASSIGN_OR_RETURN(const Inference inference, Infer(model_));
    RETURN_IF_ERROR(Describe(inference));
    RETURN_IF_ERROR(ComputePorts(inference));
    const Variant original{Normalize(signature_.axes), std::vector<Layout>(signature_.ports())};
    ASSIGN_OR_RETURN(const int own, CheckSpellings(signature_.axes, original.layouts));
    if (own == 0) return Invalid("the original grouping has no spelling");
    int checked = 0;
    for (int trial = 0; trial < kTrialsPerPort * signature_.ports(); ++trial) {
      const int port = trial % signature_.ports();
      RETURN_IF_ERROR(CheckVariant(original, port).status());
      const Shape cut = RandomCut(SizesOn(original.axes, port));
      Ints perm = Iota(std::ssize(cut));
      for (size_t i = 1; i < perm.size(); ++i) std::swap(perm[i], perm[random_() % (i + 1)]);
      const Layout layout = Layout::Transposing(cut, perm);
      if (layout.is_identity()) continue;
      for (const Variant& variant : Reorder(original.axes, port, layout)) {
        if (variant.layouts[port] != layout) return Invalid("Reorder missed the layout ", layout.ToString());
        ASSIGN_OR_RETURN(const int count, CheckVariant(variant, port));
        checked += count;
      }
    }
    return checked;
  }

 private:
  absl::Status Describe(const Inference& inference) {
    op_ = FindOp(node_, model_.opset());
    if (op_ == nullptr || op_->describe == nullptr) return Invalid("the operator has no signature");
    std::vector<const Value*> inputs;
    for (const std::string& name : node_.inputs) inputs.push_back(name.empty() ? nullptr : &inference.values.at(name));
    Values outputs;
    for (const std::string& name : node_.outputs) outputs.push_back(inference.values.at(name));
    std::optional<Signature> signature = op_->describe({node_, model_.opset(), inputs}, outputs);
    if (!signature) return Invalid("the node has no signature");
    signature_ = *std::move(signature);
    return absl::OkStatus();
  }

  absl::Status ComputePorts(const Inference& inference) {
    Feeds feeds;
    for (const Declaration& input : model_.graph.inputs) {
      feeds[input.name] = RandomTensor(input.type, Concrete(*inference.values.at(input.name).shape));
    }
    model_.graph.outputs.clear();
    for (const int operand : signature_.operands) model_.graph.outputs.push_back({node_.inputs[operand]});
    for (int i = 0; i < signature_.results; ++i) model_.graph.outputs.push_back({node_.outputs[i]});
    ASSIGN_OR_RETURN(ports_, RunModel(model_, feeds));
    return absl::OkStatus();
  }

  // No element is 0, unless it is a bool.
  Tensor RandomTensor(DataType type, const Ints& dims) {
    std::vector<double> values(*CountElements(dims));
    for (double& value : values) {
      value = static_cast<double>(type == DataType::kBool ? random_() % 2 : random_() % 100 + 1);
      if (CategoryOf(type) != Category::kUnsigned && random_() % 2 == 0) value = -value;
      if (IsFloat(type)) value /= 32;
    }
    return Tensor::From(type, dims, values);
  }

  // Another shape of the same buffer: `shape` itself, or some of its factors merged.
  Shape RandomCut(const Shape& shape) {
    if (random_() % 2 == 0) return shape;
    Shape cut;
    for (const Dim& factor : Factors(shape)) {
      if (cut.empty() || random_() % 3 != 0) cut.emplace_back(1);
      cut.back() = cut.back() * factor;
    }
    return cut;
  }

  absl::StatusOr<int> CheckVariant(const Variant& variant, int port) {
    ASSIGN_OR_RETURN(int checked, CheckSpellings(variant.axes, variant.layouts));
    Shape shape = RandomCut(SizesOn(variant.axes, port));
    if (random_() % 2 == 0) shape.insert(shape.begin() + random_() % (shape.size() + 1), Dim(1));
    for (const Axes& axes : Regroup(variant.axes, port, shape)) {
      ASSIGN_OR_RETURN(const int count, CheckSpellings(axes, variant.layouts));
      checked += count;
    }
    return checked;
  }

  absl::StatusOr<int> CheckSpellings(const Axes& axes, const std::vector<Layout>& layouts) const {
    Signature signature = signature_;
    signature.axes = axes;
    const std::vector<Spelling> spellings = op_->spell(signature, model_.opset());
    for (const Spelling& spelling : spellings) {
      const absl::Status status = CheckSpelling(spelling, layouts);
      if (status.ok()) continue;
      std::string place = PrintNodes({.nodes = {spelling.node}});
      for (const Shape& shape : spelling.shapes) absl::StrAppend(&place, " ", ToString(shape));
      return At(place, status);
    }
    return static_cast<int>(spellings.size());
  }

  // Evaluate gives its results the shapes that `infer` says, so comparing dimensions checks that too.
  absl::Status CheckSpelling(const Spelling& spelling, const std::vector<Layout>& layouts) const {
    if (spelling.shapes.size() != ports_.size()) return Invalid("there is not one shape for each port");
    Tensors ports;
    for (size_t i = 0; i < ports_.size(); ++i) {
      const Ints dims = Concrete(spelling.shapes[i]);
      if (CountElements(dims) != ports_[i].size()) return Invalid("port ", i, " has another number of elements");
      ports.push_back(Permuted(ports_[i], layouts[i]).Reshaped(dims));
    }
    Tensors operands(spelling.operands.size());
    std::vector<const Tensor*> inputs;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Spelling::Operand& operand = spelling.operands[i];
      if (const auto* port = std::get_if<Spelling::Port>(&operand)) operands[i] = ports[port->index];
      if (const auto* list = std::get_if<std::vector<Dim>>(&operand)) operands[i] = Tensor::FromInts(Concrete(*list));
      if (const auto* tensor = std::get_if<Tensor>(&operand)) operands[i] = *tensor;
      inputs.push_back(std::holds_alternative<std::monostate>(operand) ? nullptr : &operands[i]);
    }
    Node node = spelling.node;
    node.outputs.assign(signature_.results, "result");
    ASSIGN_OR_RETURN(const Tensors results, Evaluate(node, model_.opset(), inputs));
    for (int i = 0; i < signature_.results; ++i) {
      const Tensor& expected = ports[signature_.operands.size() + i];
      if (results[i].dims() != expected.dims()) {
        return Invalid("result ", i, " has shape ", ToString(ToShape(results[i].dims())));
      }
      if (!Close(expected, results[i])) return Invalid("result ", i, " has other values");
    }
    return absl::OkStatus();
  }

  Model model_;
  const Node& node_;
  const Op* op_ = nullptr;
  Signature signature_;
  Tensors ports_;  // As the original reads and writes them.
  std::mt19937 random_{1};
};

}  // namespace

absl::StatusOr<int> CheckSignature(absl::string_view text) { return Checker(text).Run(); }

}  // namespace untwist::internal
