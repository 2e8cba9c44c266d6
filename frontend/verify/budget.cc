#include "frontend/verify/budget.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "frontend/verify/cuts.h"

namespace untwist::internal {
namespace {

// What the evaluator takes for each element of a result, with its operands widened and broadcast.
constexpr double kBytesWhileComputing = 24;

// 0 if the shape is not known.
int64_t ElementsOf(const Value& value) {
  const std::optional<Ints> dims = value.shape ? ToInts(*value.shape) : std::nullopt;
  return dims ? CountElements(*dims).value_or(0) : 0;
}

}  // namespace

int64_t LeastWork(const Inference& inference) {
  int64_t elements = 0;
  for (const auto& [name, value] : inference.values)
    elements = std::min(elements + ElementsOf(value), Budget::kUnlimited / 4);
  return 2 * elements;
}

absl::Status Budget::Admit(const RunningNode& running) {
  int64_t read = 0;
  for (const Datum& input : running.inputs) read += input.tensor() != nullptr ? input.tensor()->size() : 0;
  int64_t written = 0;
  for (const Value& result : InferResults(running).value_or(Values())) {
    written = std::max(written, ElementsOf(result));
  }
  // A result that is no larger than its operands, such as a transposed weight, is counted once it exists.
  const double scratch = written > read ? kBytesWhileComputing * static_cast<double>(written) : 0;
  return Charge(kWorkOfNode + read + written, static_cast<double>(running.held_bytes) + scratch);
}

absl::Status Budget::AdmitInput(int64_t elements) {
  const absl::Status status = Charge(elements, kBytesWhileComputing * static_cast<double>(elements));
  kept_bytes_ += elements * int64_t{sizeof(float)};
  return status;
}

void Budget::Keep(const Data& data) {
  for (const Datum& datum : data) {
    for (const Tensor& tensor : datum.tensors) kept_bytes_ += datum.varies ? std::ssize(tensor.bytes()) : 0;
  }
}

absl::Status Budget::Charge(int64_t work, double bytes) {
  if (static_cast<double>(kept_bytes_) + bytes > static_cast<double>(most_bytes_)) {
    return absl::ResourceExhaustedError(absl::StrCat("the run would take more than ", most_bytes_ >> 30, " GiB"));
  }
  if (work > most_work_ - work_) {
    work_ = most_work_;
    return absl::ResourceExhaustedError("the run would take too long");
  }
  work_ += work;
  return absl::OkStatus();
}

}  // namespace untwist::internal
