#include "frontend/formats/json/declarations.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/json/print.h"

namespace untwist::internal {
namespace {

using Container = ComposedType::Container;
using Size = decltype(DeclaredDim::size);

// In the order of Container::Kind.
constexpr absl::string_view kOpenings[] = {"sequence<", "optional<", "map<", "sparse<"};

// Each container is two levels of message, and protobuf parses a hundred.
constexpr size_t kMostContainers = 50;

std::optional<Container> ConsumeContainer(absl::string_view& text) {
  for (size_t i = 0; i < std::size(kOpenings); ++i) {
    absl::string_view rest = text;
    if (!absl::ConsumePrefix(&rest, kOpenings[i]) || !absl::ConsumeSuffix(&rest, ">")) continue;
    Container container{static_cast<Container::Kind>(i)};
    if (container.kind == Container::Kind::kMap) {
      const size_t comma = rest.find(',');
      const std::optional<DataType> key = DataTypeNamed(rest.substr(0, comma));
      if (comma == absl::string_view::npos || !key.has_value()) return std::nullopt;
      container.key = *key;
      rest.remove_prefix(comma + 1);
    }
    text = absl::StripAsciiWhitespace(rest);
    return container;
  }
  return std::nullopt;
}

// "float32", or "sequence<map<int64,float32>>".
absl::StatusOr<ComposedType> ReadType(const Json& json) {
  if (json.As<std::string>() == nullptr) return ReadDataType(json).status();
  absl::string_view text = *json.As<std::string>();
  ComposedType type;
  while (const std::optional<Container> container = ConsumeContainer(text)) {
    type.containers.push_back(*container);
    if (type.containers.size() > kMostContainers) return Unsupported("it nests more than ", kMostContainers, " deep");
    if (container->kind == Container::Kind::kSparse) break;
  }
  ASSIGN_OR_RETURN(type.type, ReadDataType({std::string(text)}));
  return type;
}

std::string PrintType(const ComposedType& type) {
  std::string text;
  for (const Container& container : type.containers) {
    absl::StrAppend(&text, kOpenings[static_cast<int>(container.kind)],
                    container.kind == Container::Kind::kMap ? NameOf(container.key) + "," : "");
  }
  return PrintText(text + NameOf(type.type) + std::string(type.containers.size(), '>'));
}

absl::StatusOr<Size> ReadSize(const Json& json) {
  if (json.is_null()) return Size();
  if (json.As<std::string>() != nullptr || json.As<Json::Object>() != nullptr) return ReadText(json);
  if (json.As<bool>() != nullptr) return Expected("a size, a name or null", json);
  return ReadInt(json);
}

absl::StatusOr<DeclaredDim> ReadDim(const Json& json) {
  DeclaredDim dim;
  if (json.As<Json::Object>() == nullptr || json.Find("base64") != nullptr) {
    ASSIGN_OR_RETURN(dim.size, ReadSize(json));
    return dim;
  }
  Fields fields(json);
  fields.Read("size", dim.size, ReadSize);
  fields.Read("denotation", dim.denotation, ReadText);
  fields.Read("unknown", dim.extras.unknown, ReadBase64);
  return fields.Finish(std::move(dim));
}

std::string PrintDim(const DeclaredDim& dim) {
  const auto* number = std::get_if<int64_t>(&dim.size);
  const auto* name = std::get_if<std::string>(&dim.size);
  std::string size = number != nullptr ? PrintInt(*number) : name != nullptr ? PrintText(*name) : "null";
  if (!dim.denotation.has_value() && dim.extras.unknown.empty()) return size;
  ObjectText object;
  object.Add("size", size);
  object.AddText("denotation", dim.denotation);
  object.AddExtras(dim.extras);
  return std::move(object).Finish();
}

}  // namespace

absl::StatusOr<Declaration> ReadDeclaration(const Json& json) {
  if (const auto* name = json.As<std::string>()) return Declaration{*name};
  Declaration declaration;
  ComposedType type;
  Fields fields(json);
  fields.ReadName("name", declaration.name, Extras::kEmptyName, declaration.extras);
  fields.Read("type", type, ReadType);
  fields.ReadEach("shape", "dimension", type.shape.emplace(), ReadDim);
  if (!json.Has("shape")) type.shape.reset();
  fields.Read("denotation", declaration.denotation, ReadText);
  fields.ReadExtras(declaration.extras);
  declaration.SetType(std::move(type));
  return fields.Finish(std::move(declaration));
}

std::string PrintDeclaration(const Declaration& declaration) {
  const ComposedType type = declaration.WholeType();
  ObjectText object;
  object.AddName("name", declaration.name, Extras::kEmptyName, declaration.extras);
  if (type.type != DataType::kUndefined || !type.containers.empty()) object.Add("type", PrintType(type));
  if (type.shape.has_value()) object.Add("shape", PrintList(*type.shape, PrintDim));
  object.AddText("denotation", declaration.denotation);
  object.AddExtras(declaration.extras);
  return std::move(object).Finish();
}

}  // namespace untwist::internal
