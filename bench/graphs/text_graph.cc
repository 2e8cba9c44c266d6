#include "bench/graphs/text_graph.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace untwist::internal {
namespace {

class Statement {
 public:
  Statement(absl::string_view text, Model& model) : whole_(text), rest_(text), model_(model) {}

  void Parse() {
    const std::string first = Word();
    if (first == "opset") {
      model_.opsets[0].version = std::stoll(Word());
    } else if (first == "return") {
      do model_.graph.outputs.push_back({Word()});
      while (Take(","));
    } else if (Take(":")) {
      ParseValue(first);
    } else {
      ParseNode(first);
    }
    Require(absl::StripAsciiWhitespace(rest_).empty());
  }

 private:
  void Require(bool condition) const {
    if (condition) return;
    std::fprintf(stderr, "%s\n", absl::StrCat("cannot parse \"", whole_, "\" at \"", rest_, "\"").c_str());
    std::abort();
  }

  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::string Word() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    std::string word(rest_.substr(0, rest_.find_first_of(" ,:=()[]\"")));
    Require(!word.empty());
    rest_.remove_prefix(word.size());
    return word;
  }

  // After the opening bracket.
  std::vector<std::string> List() {
    std::vector<std::string> words;
    for (; !Take("]"); Take(",")) words.push_back(Word());
    return words;
  }

  static Tensor Numbers(const std::vector<std::string>& words, Ints dims, std::optional<DataType> type = {}) {
    if (type == DataType::kString) return Tensor::FromStrings(std::move(dims), words);
    Ints ints(words.size());
    std::vector<double> reals;
    bool integral = true;
    for (size_t i = 0; i < words.size(); ++i) {
      integral &= absl::SimpleAtoi(words[i], &ints[i]);
      reals.push_back(std::strtod(words[i].c_str(), nullptr));
    }
    return integral ? Tensor::From(type.value_or(DataType::kInt64), std::move(dims), ints)
                    : Tensor::From(type.value_or(DataType::kFloat32), std::move(dims), reals);
  }

  DataType Type() {
    std::string name = Word();
    static const std::map<char, std::string> kShort = {{'f', "float"}, {'i', "int"}, {'u', "uint"}};
    if (absl::ascii_isdigit(name[1])) name = kShort.at(name[0]) + name.substr(1);
    const std::optional<DataType> type = DataTypeNamed(name);
    Require(type.has_value());
    return *type;
  }

  void ParseValue(const std::string& name) {
    Declaration declaration{name, Type()};
    Ints dims;
    if (Take("[")) {
      declaration.shape.emplace();
      for (const std::string& word : List()) {
        DeclaredDim& dim = declaration.shape->emplace_back();
        if (absl::SimpleAtoi(word, &dims.emplace_back())) {
          dim.size = dims.back();
        } else if (word != "?") {
          dim.size = word;
        }
      }
    }
    Graph& graph = model_.graph;
    if (!Take("=")) {
      graph.inputs.push_back(declaration);
    } else if (Take("random")) {
      std::mt19937 random(graph.constants.size() + 1);
      std::vector<double> values(*CountElements(dims));
      const double unit = IsFloat(declaration.type) ? 1.0 / 16 : 1;
      for (double& value : values) value = (static_cast<double>(random() % 32) + 1) * (random() % 2 ? unit : -unit);
      graph.constants.push_back({name, Tensor::From(declaration.type, dims, values)});
    } else {
      graph.constants.push_back({name, Numbers(Take("[") ? List() : std::vector{Word()}, dims, declaration.type)});
    }
  }

  Attribute::Value AttributeValue() {
    if (Take("\"")) {
      std::string text = Word();
      Require(Take("\""));
      return text;
    }
    const bool list = Take("[");
    const std::vector<std::string> words = list ? List() : std::vector{Word()};
    const Tensor numbers = Numbers(words, {std::ssize(words)});
    if (numbers.type() == DataType::kInt64) {
      return list ? Attribute::Value(numbers.To<int64_t>()) : numbers.To<int64_t>()[0];
    }
    return list ? Attribute::Value(numbers.To<float>()) : numbers.To<float>()[0];
  }

  std::string Inline(Tensor tensor) {
    std::vector<Constant>& constants = model_.graph.constants;
    constants.push_back({absl::StrCat("inline", constants.size()), std::move(tensor)});
    return constants.back().name;
  }

  void ParseNode(const std::string& first) {
    Node node{.outputs = {first}};
    while (Take(",")) node.outputs.push_back(Word());
    for (std::string& output : node.outputs) {
      if (output == "_") output.clear();
    }
    Require(Take("="));
    node.op = Word();
    if (const size_t dot = node.op.rfind('.'); dot != std::string::npos) {
      node.domain = node.op.substr(0, dot);
      node.op.erase(0, dot + 1);
    }
    Require(Take("("));
    for (; !Take(")"); Take(",")) {
      if (Take("[")) {
        const std::vector<std::string> words = List();
        node.inputs.push_back(Inline(Numbers(words, {std::ssize(words)})));
      } else if (const std::string word = Word(); Take("=")) {
        node.Set(word, AttributeValue());
      } else if (absl::ascii_isdigit(word[0]) || word[0] == '-') {
        node.inputs.push_back(Inline(Numbers({word}, {})));
      } else {
        node.inputs.push_back(word == "_" ? "" : word);
      }
    }
    model_.graph.nodes.push_back(std::move(node));
  }

  absl::string_view whole_;
  absl::string_view rest_;
  Model& model_;
};

template <typename T>
std::string Bracketed(const std::vector<T>& values) {
  return absl::StrCat("[", absl::StrJoin(values, ","), "]");
}

std::string Print(const Attribute::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return absl::StrCat(*number);
  if (const auto* number = std::get_if<float>(&value)) return absl::StrCat(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return Quoted(*text);
  if (const auto* numbers = std::get_if<Ints>(&value)) return Bracketed(*numbers);
  if (const auto* numbers = std::get_if<std::vector<float>>(&value)) return Bracketed(*numbers);
  return "...";
}

std::string PrintOperand(const Graph& graph, const std::string& name) {
  for (const auto& [constant, tensor, extras] : graph.constants) {
    if (constant != name || tensor.size() > 8 || !(IsFloat(tensor.type()) || IsInteger(tensor.type()))) continue;
    const std::string list = IsFloat(tensor.type()) ? Bracketed(tensor.To<double>()) : Bracketed(tensor.To<int64_t>());
    return tensor.rank() == 0 ? list.substr(1, list.size() - 2) : list;
  }
  return name.empty() ? "_" : name;
}

}  // namespace

Model ParseModel(absl::string_view text) {
  Model model{.opsets = {{"", 17}}};
  for (const absl::string_view line : absl::StrSplit(text, absl::ByAnyChar("\n;"), absl::SkipWhitespace())) {
    Statement(line, model).Parse();
  }
  Graph& graph = model.graph;
  if (graph.outputs.empty()) {
    for (const std::string& name : graph.nodes.back().outputs) {
      if (!name.empty()) graph.outputs.push_back({name});
    }
  }
  return model;
}

std::string PrintNodes(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Node& node : graph.nodes) {
    std::vector<std::string> arguments;
    for (const std::string& input : node.inputs) arguments.push_back(PrintOperand(graph, input));
    for (const Attribute& attribute : node.attributes) {
      arguments.push_back(absl::StrCat(attribute.name, "=", Print(attribute.value)));
    }
    lines.push_back(absl::StrCat(absl::StrJoin(node.outputs, ", "), " = ", node.domain, node.domain.empty() ? "" : ".",
                                 node.op, "(", absl::StrJoin(arguments, ", "), ")"));
  }
  return absl::StrJoin(lines, "; ");
}

}  // namespace untwist::internal
