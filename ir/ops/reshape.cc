// Operators that change only the shape: Identity, Reshape, Flatten, Squeeze and Unsqueeze.
#include <algorithm>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

constexpr ListOperand kTarget = {"shape"};
constexpr ListOperand kAxes = {"axes"};

absl::StatusOr<Tensors> EvaluateReshape(const Call& call, const Values& outputs) {
  const Tensor& input = *call.inputs[0]->tensor;
  Ints dims = StaticDims(outputs[0]);
  if (CountElements(dims) != input.size()) return Invalid("the number of elements changes");
  return Tensors{input.Reshaped(std::move(dims))};
}

std::optional<Layout> RearrangeReshape(const Call& call, const Value& output) {
  return Same(Product(*call.inputs[0]->shape), Product(*output.shape)) ? std::optional(Layout()) : std::nullopt;
}

// Whether `multiple` is 0 wherever `dim` is.
bool ZeroImpliesZero(const Call& call, const Dim& dim, const Dim& multiple) {
  if (ExactDiv(multiple, dim) || multiple == Min(dim, 1)) return true;
  if (dim.constant() != 0 || dim.terms().size() != 1) return false;
  const auto& atoms = dim.terms()[0].atoms;
  return std::all_of(atoms.begin(), atoms.end(), [&](const Dim::AtomPtr& atom) {
    const Dim factor = Dim::Of({1, {atom}});
    return IsPositive(call, factor) || ExactDiv(multiple, factor);
  });
}

// Works out the shape that a Reshape's target stands for.
class TargetResolver {
 public:
  TargetResolver(const Call& call, Shape target)
      : call_(call),
        input_(call.inputs[0]->shape),
        count_(input_ ? Product(*input_) : Dim::Unknown()),
        copies_zero_(call.node.GetOr<int64_t>("allowzero", 0) == 0),
        target_(std::move(target)),
        wildcards_(std::count(target_.begin(), target_.end(), Dim(-1))) {}

  absl::StatusOr<Shape> Resolve() && {
    if (wildcards_ > 1) return Invalid("shape ", ToString(target_), " has more than one -1");
    for (size_t axis = 0; axis < target_.size(); ++axis) {
      ASSIGN_OR_RETURN(shape_.emplace_back(), SizeAt(axis));
    }
    if (wildcards_ == 1 && Product(shape_) == 0) return Mismatch();
    // A -1 can only be solved for beside sizes that are not 0, and no size is 0 if there are elements.
    if (call_.facts != nullptr && (wildcards_ == 1 || IsPositive(call_, count_))) {
      for (const Dim& size : shape_) call_.facts->AssumePositive(size);
    }
    SolveForUnknown();
    if (count_.is_constant() && Differ(count_, Product(shape_))) return Mismatch();
    return std::move(shape_);
  }

 private:
  absl::Status Mismatch() const {
    return Invalid("cannot reshape ", input_ ? ToString(*input_) : "a tensor", " to ", ToString(target_));
  }

  // Unknown for a -1, and for an element that may or may not be special.
  absl::StatusOr<Dim> SizeAt(size_t axis) const {
    const Dim& element = target_[axis];
    if (element.is_unknown() || element == -1) return Dim::Unknown();
    if (element.Highest() < -1) return Invalid("shape ", ToString(target_), " has a size below -1");
    if (element.Lowest() < 0 && wildcards_ == 0) return Dim::Unknown();
    if (!copies_zero_ || IsPositive(call_, element)) return element;
    if (!input_) return Dim::Unknown();
    if (element == 0 && axis >= input_->size()) return Mismatch();
    if (element == 0) return (*input_)[axis];
    if (axis >= input_->size() || FailsAtZero(axis)) {
      if (call_.facts != nullptr) call_.facts->AssumePositive(element);
      return element;
    }
    return ZeroImpliesZero(call_, element, (*input_)[axis]) ? element : Dim::Unknown();
  }

  // Whether a 0 at `axis` would ask for elements of an empty input.
  bool FailsAtZero(size_t axis) const {
    if (!IsPositive(call_, (*input_)[axis]) || !ZeroImpliesZero(call_, target_[axis], count_)) return false;
    for (size_t other = 0; other < target_.size(); ++other) {
      if (other == axis || IsPositive(call_, target_[other])) continue;
      const bool copies_positive = other < input_->size() && IsPositive(call_, (*input_)[other]);
      if (!copies_positive || target_[other].Lowest() < 0) return false;
    }
    return true;
  }

  // One Unknown size follows from the number of elements, if no other size is 0.
  void SolveForUnknown() {
    const auto is_unknown = [](const Dim& size) { return size.is_unknown(); };
    if (std::count_if(shape_.begin(), shape_.end(), is_unknown) != 1) return;
    Dim dividend = count_;
    Dim divisor = 1;
    for (const Dim& size : shape_) {
      if (size.is_unknown()) continue;
      if (wildcards_ == 0 && !IsPositive(call_, size)) return;
      if (const std::optional<Dim> quotient = ExactDiv(dividend, size)) {
        dividend = *quotient;
      } else {
        divisor = divisor * size;
      }
    }
    *std::find_if(shape_.begin(), shape_.end(), is_unknown) = FloorDiv(dividend, divisor);
  }

  const Call& call_;
  const std::optional<Shape>& input_;
  const Dim count_;
  const bool copies_zero_;
  const Shape target_;
  const int64_t wildcards_;
  Shape shape_;
};

absl::StatusOr<Values> InferReshape(const Call& call) {
  std::optional<Shape> target = kTarget.Dims(call);
  if (!target) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(Shape shape, TargetResolver(call, *std::move(target)).Resolve());
  return Moved(call, std::move(shape));
}

absl::StatusOr<Values> InferFlatten(const Call& call) {
  const std::optional<Shape>& input = call.inputs[0]->shape;
  if (!input) return Moved(call, UnknownShape(2));
  int64_t axis = call.node.GetOr<int64_t>("axis", 1);
  if (axis != std::ssize(*input)) {
    ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, input->size()));
  }
  const absl::Span<const Dim> dims = *input;
  return Moved(call, Shape{Product(dims.first(axis)), Product(dims.subspan(axis))});
}

// The shape without its 1s, if it is known which sizes are 1.
std::optional<Shape> WithoutOnes(Shape shape) {
  std::erase(shape, Dim(1));
  const bool decided = std::all_of(shape.begin(), shape.end(), [](const Dim& size) { return Differ(size, 1); });
  return decided ? std::optional(shape) : std::nullopt;
}

absl::StatusOr<Values> InferSqueeze(const Call& call) {
  const std::optional<Shape>& input = call.inputs[0]->shape;
  if (!input) return Moved(call, std::nullopt);
  if (!kAxes.IsGiven(call)) return Moved(call, WithoutOnes(*input));
  const std::optional<Ints> axes = kAxes.Constants(call);
  if (!axes) return Moved(call, std::nullopt);
  // An empty list means no axis to the specification, and every 1 to ONNX Runtime.
  if (axes->empty()) return Moved(call, WithoutOnes(*input) == input ? input : std::nullopt);
  std::vector<bool> dropped(input->size());
  for (const int64_t given : *axes) {
    ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, input->size()));
    if (Differ((*input)[axis], 1)) return Invalid("axis ", axis, " of ", ToString(*input), " is not of size 1");
    dropped[axis] = true;
  }
  Shape shape;
  for (size_t axis = 0; axis < input->size(); ++axis) {
    if (!dropped[axis]) shape.push_back((*input)[axis]);
  }
  return Moved(call, std::move(shape));
}

absl::StatusOr<Values> InferUnsqueeze(const Call& call) {
  if (!kAxes.IsGiven(call)) return Invalid("axes is missing");
  const std::optional<Shape>& input = call.inputs[0]->shape;
  const std::optional<Shape> given = kAxes.Dims(call);
  if (!input || !given) return Moved(call, std::nullopt);
  const size_t rank = input->size() + given->size();
  const std::optional<Ints> constants = ToInts(*given);
  if (!constants) return Moved(call, UnknownShape(rank));
  ASSIGN_OR_RETURN(Ints axes, NormalizeAxes(*constants, rank));
  std::sort(axes.begin(), axes.end());
  Shape shape = *input;
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, Dim(1));
  return Moved(call, std::move(shape));
}

template <auto kInfer>
constexpr Op Reshaping(const char* name) {
  return {name, WithContents<kInfer, EvaluateReshape>, EvaluateReshape, nullptr, nullptr, RearrangeReshape};
}

}  // namespace

absl::Span<const Op> ReshapeOps() {
  static constexpr Op kOps[] = {
      Reshaping<InferLikeInput>("Identity"), Reshaping<InferReshape>("Reshape"),     Reshaping<InferFlatten>("Flatten"),
      Reshaping<InferSqueeze>("Squeeze"),    Reshaping<InferUnsqueeze>("Unsqueeze"),
  };
  return kOps;
}

}  // namespace untwist::internal
