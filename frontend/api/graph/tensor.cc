// The public Tensor.
#include <iterator>

#include "frontend/api/graph/graph.h"
#include "frontend/api/request.h"
#include "frontend/formats/storage/input.h"
#include "ir/status.h"

namespace untwist {
namespace {

using internal::DataType;
using internal::OrThrow;
using internal::TensorAccess;

static_assert(static_cast<int>(ElementType::kBfloat16) == static_cast<int>(DataType::kBfloat16));

void CheckCount(DataType type, const Ints& shape, int64_t found) {
  const int64_t count = OrThrow(internal::CheckedCountOf(shape));
  if (count != found) OrThrow(internal::WrongCount(type, shape, count, found, "values"));
}

void CheckKind(bool fits, DataType type, const char* kind) {
  if (!fits) OrThrow(internal::Invalid("the tensor holds ", NameOf(type), ", not ", kind));
}

}  // namespace

Tensor Tensor::FromFloats(Ints shape, std::vector<float> values) {
  CheckCount(DataType::kFloat32, shape, std::ssize(values));
  return TensorAccess::Wrap(internal::Tensor::From(DataType::kFloat32, std::move(shape), std::move(values)));
}

Tensor Tensor::FromInts(Ints shape, Ints values) {
  CheckCount(DataType::kInt64, shape, std::ssize(values));
  return TensorAccess::Wrap(internal::Tensor::From(DataType::kInt64, std::move(shape), std::move(values)));
}

Tensor Tensor::FromStrings(Ints shape, std::vector<std::string> values) {
  CheckCount(DataType::kString, shape, std::ssize(values));
  return TensorAccess::Wrap(internal::Tensor::FromStrings(std::move(shape), std::move(values)));
}

Tensor Tensor::FromBytes(ElementType element, Ints shape, std::string_view bytes, std::shared_ptr<const void> owner) {
  if (element <= ElementType::kUnknown) throw Error("a tensor needs an element type");
  if (owner == nullptr) {
    const auto copy = std::make_shared<const std::string>(bytes);
    bytes = *copy;
    owner = copy;
  }
  const internal::MappedFile data = {"", {bytes.data(), bytes.size()}, std::move(owner)};
  return TensorAccess::Wrap(OrThrow(internal::TensorIn(data, static_cast<DataType>(element), std::move(shape))));
}

ElementType Tensor::element() const { return static_cast<ElementType>(tensor_->type()); }
const Ints& Tensor::shape() const { return tensor_->dims(); }
std::string_view Tensor::bytes() const { return {tensor_->bytes().data(), tensor_->bytes().size()}; }

std::vector<double> Tensor::ToFloats() const {
  CheckKind(IsFloat(tensor_->type()), tensor_->type(), "floats");
  return tensor_->To<double>();
}

Ints Tensor::ToInts() const {
  CheckKind(IsInteger(tensor_->type()) || element() == ElementType::kBool, tensor_->type(), "integers");
  return tensor_->To<int64_t>();
}

std::vector<std::string> Tensor::ToStrings() const {
  CheckKind(element() == ElementType::kString, tensor_->type(), "strings");
  return tensor_->strings();
}

}  // namespace untwist
