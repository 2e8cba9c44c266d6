#include "bench/graphs/random_graph.h"

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "bench/graphs/text_graph.h"
#include "ir/infer.h"
#include "ir/layout.h"

namespace untwist::internal {
namespace {

using absl::StrCat;

std::string List(const Ints& values) { return StrCat("[", absl::StrJoin(values, ","), "]"); }

// Each random draw is a statement of its own, since compilers order the arguments of a call as they like.
class Generator {
 public:
  Generator(uint32_t seed, const RandomGraphOptions& options) : random_(seed), options_(options) {}

  std::string Generate() && {
    opset_ = Pick<int>({11, 13, 17, 18, 21});
    Shape shape(2 + Below(3));
    for (Dim& dim : shape) dim = Pick<int>({1, 2, 2, 3, 3, 4, 6}) * options_.scale;
    if (options_.symbolic) shape[0] = Dim::Symbol(0, "N", true);
    text_ = StrCat("opset ", opset_, "\nx: f32", ToString(shape), "\n");
    values_.push_back({"x", shape});
    while (std::ssize(values_) <= options_.nodes) AddNode();
    std::vector<std::string> outputs;
    for (size_t i = 1; i < values_.size(); ++i) {
      if (!values_[i].is_read || Below(12) == 0) outputs.push_back(values_[i].name);
    }
    return StrCat(text_, "return ", absl::StrJoin(outputs, ", "), "\n");
  }

 private:
  struct Named {
    std::string name;
    Shape shape;
    bool is_read = false;
  };

  int Below(size_t bound) { return static_cast<int>(random_() % bound); }

  template <typename T>
  T Pick(const std::vector<T>& choices) {
    return choices[Below(choices.size())];
  }

  Ints Perm(size_t rank) {
    Ints perm = Iota(static_cast<int64_t>(rank));
    for (size_t i = rank; i > 1; --i) std::swap(perm[i - 1], perm[Below(i)]);
    return perm;
  }

  // The symbolic sizes become `symbolic`.
  static Ints Sizes(const Shape& shape, int64_t symbolic) {
    Ints sizes;
    for (const Dim& dim : shape) sizes.push_back(dim.is_constant() ? dim.constant() : symbolic);
    return sizes;
  }

  std::string Weight(const Ints& dims) {
    std::string name = StrCat("c", constants_++);
    absl::StrAppend(&pending_, name, ": f32", List(dims), " = random\n");
    return name;
  }

  std::string Axes(const Ints& axes, int input_since) const {
    return StrCat(opset_ < input_since ? "axes=" : "", List(axes));
  }

  std::string Reshape(const Named& x) {
    Ints sizes = Sizes(x.shape, -1);
    const int axis = Below(sizes.size());
    const int factor = Pick<int>({1, 2, 2, 3});
    if (axis > 0 && Below(2) == 0) {
      sizes[axis - 1] = std::max<int64_t>(sizes[axis - 1] * sizes[axis], -1);
      sizes.erase(sizes.begin() + axis);
    } else if (sizes[axis] % factor == 0) {
      sizes[axis] /= factor;
      sizes.insert(sizes.begin() + axis + Below(2), factor);
    }
    return StrCat("Reshape(", x.name, ", ", List(sizes), ")");
  }

  std::string Arithmetic(const Named& x) {
    Ints dims = Sizes(x.shape, 1);
    for (int64_t& dim : dims) dim = Below(2) == 0 ? dim : 1;
    dims.erase(dims.begin(), dims.begin() + Below(dims.size() + 1));
    const std::string op = Pick<std::string>({"Mul", "Mul", "Add", "Add", "Sub", "Div", "Max"});
    const std::string constant = Weight(dims);
    return op != "Div" && Below(4) == 0 ? StrCat(op, "(", constant, ", ", x.name, ")")
                                        : StrCat(op, "(", x.name, ", ", constant, ")");
  }

  // Another value of the shape of `x`, if there is one.
  std::string Peer(const Named& x) {
    std::vector<std::string> peers;
    for (const Named& value : values_) {
      if (value.shape == x.shape && &value != &x) peers.push_back(value.name);
    }
    return peers.empty() ? x.name : Pick(peers);
  }

  // A Transpose that gives `x` the shape of an earlier value, if one does.
  std::string TransposeBack(const Named& x) {
    Ints perm;
    for (int attempt = 0; attempt < 12; ++attempt) {
      perm = Perm(x.shape.size());
      const auto matches = [&](const Named& value) { return &value != &x && value.shape == Permute(x.shape, perm); };
      if (std::ranges::any_of(values_, matches)) break;
    }
    return StrCat("Transpose(", x.name, ", perm=", List(perm), ")");
  }

  std::string AlongAxis(const Named& x) {
    const int axis = Below(x.shape.size());
    const int64_t size = Sizes(x.shape, 1)[axis];
    const int one = Below(2);
    const int other = Below(3);
    Ints list(x.shape.size(), 1);
    switch (Below(8)) {
      case 0:
        return StrCat("Concat(", x.name, ", ", Peer(x), ", axis=", axis, ")");
      case 1:
        return StrCat("Slice(", x.name, ", ", List({size / 2 * one}), ", [99], ", List({axis}), ", ",
                      List({other / 2 + 1}), ")");
      case 2:
        list.assign(2 * x.shape.size(), 0);
        list[axis] = 2 * one;
        list[axis + x.shape.size()] = other;
        return StrCat("Pad(", x.name, ", ", List(list), ")");
      case 3:
        list[axis] = 2;
        return StrCat("Tile(", x.name, ", ", List(list), ")");
      case 4:
        return StrCat("Gather(", x.name, ", ", one == 0 ? "0" : List({size - 1, 0}), ", axis=", axis, ")");
      case 5:
        return StrCat("Softmax(", x.name, ", axis=", axis, ")");
      case 6:
        return StrCat("ReduceSum(", x.name, ", ", Axes({axis}, 13), ", keepdims=", one, ")");
      default:
        return StrCat("Unsqueeze(", x.name, ", ", Axes({axis}, 13), ")");
    }
  }

  std::string Expression(const Named& x) {
    const int kind = Below(20);
    if (kind < 3) return StrCat("Transpose(", x.name, ", perm=", List(Perm(x.shape.size())), ")");
    if (kind < 6) return TransposeBack(x);
    if (kind < 8) return Reshape(x);
    if (kind < 10) return StrCat(Pick<std::string>({"Relu", "Relu", "Tanh", "Neg"}), "(", x.name, ")");
    if (kind < 13) return Arithmetic(x);
    if (kind < 16) return AlongAxis(x);
    const int choice = Below(3);
    if (kind < 17) return StrCat("Clip(", x.name, ", ", choice - 2, ".5, ", Below(3), ".25)");
    if (kind < 18) return StrCat("MatMul(", x.name, ", ", Weight({Sizes(x.shape, 1).back(), choice + 2}), ")");
    return StrCat(choice == 0 ? "Mul(" : "Add(", x.name, ", ", Peer(x), ")");
  }

  // Keeps the node only if it runs at every N, and its result is of a handy size.
  void AddNode() {
    const size_t operand = Below(4) > 0 ? values_.size() - 1 : Below(values_.size());
    const std::string name = StrCat("v", values_.size());
    pending_.clear();
    const std::string expression = Expression(values_[operand]);
    if (expression.starts_with("MatMul") && !values_[operand].shape.back().is_constant()) return;
    const std::string text = StrCat(text_, pending_, name, " = ", expression, "\n");
    const absl::StatusOr<Inference> inference = Infer(ParseModel(text));
    if (!inference.ok()) return;
    const std::optional<Shape>& shape = inference->values.at(name).shape;
    if (!shape || shape->empty() || shape->size() > 5 || std::ranges::count(Sizes(*shape, -1), -1) > 1) return;
    const int64_t size = *CountElements(Sizes(*shape, 1));
    if (size == 0 || size > 4 * *CountElements(Sizes(values_[0].shape, 1)) + 16) return;
    text_ = text;
    const Node node = ParseModel(text).graph.nodes.back();
    for (Named& value : values_) value.is_read |= std::ranges::count(node.inputs, value.name) > 0;
    values_.push_back({name, *shape});
  }

  std::mt19937 random_;
  RandomGraphOptions options_;
  int opset_ = 0;
  int constants_ = 0;
  std::string text_;
  std::string pending_;  // The constants of the node at hand.
  std::vector<Named> values_;
};

}  // namespace

std::string RandomGraph(uint32_t seed, const RandomGraphOptions& options) {
  return Generator(seed, options).Generate();
}

}  // namespace untwist::internal
