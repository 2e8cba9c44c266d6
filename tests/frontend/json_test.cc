#include <numeric>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "bench/graphs/text_graph.h"
#include "ir/run.h"
#include "tests/frontend/formats_fixture.h"

namespace untwist::internal {
namespace {

using testing::HasSubstr;

// A graph from x to y, with ' for ".
std::string GraphText(const std::string& shape, const std::string& nodes, const std::string& more = "") {
  return absl::StrReplaceAll(absl::StrCat("{", more, "'inputs': [{'name': 'x', 'type': 'float32', 'shape': [", shape,
                                          "]}], 'nodes': [", nodes, "], 'outputs': ['y']}"),
                             {{"'", "\""}});
}

std::string NodeText(const std::string& op, const std::string& attributes) {
  return absl::StrCat("{'op': '", op, "', 'inputs': ['x'], 'outputs': ['y'], 'attrs': {", attributes, "}}");
}

std::string Transform(const std::string& source, const std::string& target) {
  return NodeText("LayoutTransform", absl::StrCat("'src_layout': '", source, "', 'dst_layout': '", target, "'"));
}

std::string WithConstant(const std::string& members) {
  return GraphText("2", NodeText("Relu", ""), "'constants': [{'name': 'c', " + members + "}], ");
}

class JsonTest : public FormatsTest {
 protected:
  Model Parse(const std::string& text) {
    Put("m.json", text);
    return Read("m.json");
  }
};

TEST_F(JsonTest, CompletesAGraphAndWritesOneNodeALine) {
  const std::string text = "\xef\xbb\xbf// A comment.\r\n" + GraphText("'batch', 3, null", R"(
      {'op': 'LeakyRelu', 'inputs': ['t'], 'outputs': ['y'], 'attrs': {'alpha': 1}},
      {'op': 'Log', 'domain': 'mine', 'inputs': ['x'], 'outputs': [], 'attrs': {'i': 1, 'f': [1, 2.0]}},
      {'op': 'Transpose', 'inputs': ['x'], 'outputs': ['t'], 'attrs': {'perm': [-1, 0.0, 1]}})");
  Write(Parse(text), "out.json");
  EXPECT_EQ(Contents("out.json"), R"({
  "version": 1,
  "ir_version": 8,
  "opset": 17,
  "opsets": [{"domain": "", "version": 17}, {"domain": "mine", "version": 1}],
  "name": "main",
  "inputs": [
    {"name": "x", "type": "float32", "shape": ["batch", 3, null]}
  ],
  "nodes": [
    {"op": "Log", "domain": "mine", "inputs": ["x"], "outputs": [], "attrs": {"i": 1, "f": [1.0, 2.0]}},
    {"op": "Transpose", "inputs": ["x"], "outputs": ["t"], "attrs": {"perm": [2, 0, 1]}},
    {"op": "LeakyRelu", "inputs": ["t"], "outputs": ["y"], "attrs": {"alpha": 1.0}}
  ],
  "outputs": [
    {"name": "y", "type": "float32", "shape": [null, "batch", 3]}
  ]
}
)");
}

TEST_F(JsonTest, PicksTheLowestIrVersion) {
  for (const auto& [opset, version] : {std::pair(7, 4), {11, 6}, {14, 7}, {18, 8}, {21, 10}, {27, 13}, {28, 14}}) {
    EXPECT_EQ(Parse(GraphText("2", NodeText("Relu", ""), absl::StrCat("'opset': ", opset, ","))).ir_version, version);
  }
  EXPECT_EQ(Parse(WithConstant("'type': 'int4', 'shape': [], 'values': -8")).ir_version, 10);
}

TEST_F(JsonTest, LowersConveniences) {
  const std::tuple<std::string, std::string, const char*> cases[] = {
      {"2, 3", NodeText("Reshape", "'shape': [3, -1]"), "y = Reshape(x, [3,-1])"},
      {"2, 3", NodeText("Tile", "'repeats': [1, 2]"), "y = Tile(x, [1,2])"},
      {"2, 3", NodeText("ReduceSum", "'axes': [1], 'keepdims': false"), "y = ReduceSum(x, [1], keepdims=0)"},
      {"2, 3", NodeText("ReduceMax", "'axes': [1]"), "y = ReduceMax(x, axes=[1])"},
      {"4", NodeText("Slice", "'steps': [2], 'starts': [0], 'ends': [4]"), "y = Slice(x, [0], [4], _, [2])"},
      {"4", NodeText("Clip", "'max': 6.5"), "y = Clip(x, _, 6.5)"},
      {"4", NodeText("Cast", "'to': 'int64'"), "y = Cast(x, to=7)"},
      {"'n', 3, 5, 7", Transform("NCHW", "NHWC"), "y = Transpose(x, perm=[0,2,3,1])"},
      {"'n', 2, 5, 7, 8", Transform("NCHW8c", "NCHW4c"),
       "y_0 = Reshape(x, [0,2,5,7,2,4]); y_1 = Transpose(y_0, perm=[0,1,4,2,3,5]); y = Reshape(y_1, [0,4,5,7,4])"},
      {"'n', 8, 'h', 'w'", Transform("NCHW", "NCHW4c"),
       "y_0 = Transpose(x, perm=[0,2,3,1]); y_1 = Reshape(y_0, [0,0,0,2,4]); y = Transpose(y_1, perm=[0,3,1,2,4])"},
  };
  for (const auto& [shape, node, lowered] : cases) EXPECT_EQ(PrintNodes(Parse(GraphText(shape, node)).graph), lowered);
}

TEST_F(JsonTest, BoundsTakeTheTypeOfTheInputWithAllTheirDigits) {
  const std::string text = GraphText("2", NodeText("Clip", "'min': 9007199254740993"));
  EXPECT_EQ(Parse(absl::StrReplaceAll(text, {{"float32", "int64"}})).graph.constants.at(0).tensor,
            Tensor::FromInts({9007199254740993}).Reshaped({}));
}

// A tensor of 12 by 24 elements, numbered row by row, as a strided view in each layout.
TEST_F(JsonTest, LayoutTransformsPutEachElementInItsPlace) {
  struct View {
    std::string name;
    Ints dims;
    Ints strides;
  };
  const View views[] = {
      {"OI", {12, 24}, {24, 1}},
      {"IO", {24, 12}, {1, 24}},
      {"OI4i", {12, 6, 4}, {24, 4, 1}},
      {"IO6i", {4, 12, 6}, {6, 24, 1}},
      {"OI8i4o", {3, 3, 8, 4}, {96, 8, 1, 24}},
      {"OI2i3o4i", {4, 3, 2, 3, 4}, {72, 8, 4, 24, 1}},
      {"1iO1iI", {1, 12, 1, 24}, {1, 24, 1, 1}},
  };
  Ints numbers(12 * 24);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor whole = Tensor::From(DataType::kFloat32, {12, 24}, numbers);
  for (const View& from : views) {
    for (const View& to : views) {
      const std::vector<std::string> unnamed(from.dims.size(), "null");
      for (const std::string& shape : {absl::StrJoin(from.dims, ","), absl::StrJoin(unnamed, ",")}) {
        SCOPED_TRACE(absl::StrCat(from.name, " to ", to.name, " of ", shape));
        const Model model = Parse(GraphText(shape, Transform(from.name, to.name)));
        const auto results = RunModel(model, {{"x", whole.Strided(from.dims, from.strides)}});
        ASSERT_EQ(results.status(), absl::OkStatus());
        EXPECT_EQ(results->at(0), whole.Strided(to.dims, to.strides));
      }
    }
  }
}

TEST_F(JsonTest, EveryTypeKeepsItsBits) {
  std::mt19937 random(1);
  Model model = Parse(GraphText("2", NodeText("Relu", "")));
  for (int number = 1; number <= static_cast<int>(DataType::kInt2); ++number) {
    const auto type = static_cast<DataType>(number);
    if (type == DataType::kString) continue;
    for (const int64_t count : {0, 1, 3, 8, 64, 5000}) {
      std::string bytes(BytesOf(type, count), '\0');
      for (char& byte : bytes) byte = static_cast<char>(random());
      model.graph.constants.push_back(
          {absl::StrCat(NameOf(type), "_", count), Tensor::FromBytes(type, {count}, bytes)});
    }
  }
  Write(model, "out.json");
  Convert("out.json", "out.onnx");
  const std::vector<Constant> read = Read("out.onnx").graph.constants;
  ASSERT_EQ(read.size(), model.graph.constants.size());
  for (size_t i = 0; i < read.size(); ++i) EXPECT_EQ(read[i].tensor, model.graph.constants[i].tensor) << read[i].name;
}

TEST_F(JsonTest, ReadsNestedAndSpecialValues) {
  Write(Parse(WithConstant("'type': 'float16', 'shape': [2, 2], 'values': [[-0, 'NaN'], ['-inf', 0.5]]")), "out.json");
  EXPECT_THAT(Contents("out.json"), HasSubstr(R"("values": [-0.0, "nan", "-inf", 0.5])"));
}

TEST_F(JsonTest, NamesThePlaceAndTheCause) {
  const auto one = [](const std::string& node) { return GraphText("1, 6, 5", node); };
  const std::pair<std::string, const char*> cases[] = {
      {"{\n  \"\xc3\xa9\": [1,]}", "line 2, column 11: this is not valid JSON"},
      {std::string(100000, '['), "nest more than 512 deep"},
      {"[-Infinity]", "NaN and Infinity must be in quotes"},
      {one(NodeText("leaky_relu", "")), R"(node 0 (leaky_relu): ONNX spells this operator "LeakyRelu")"},
      {"[]", "expected an object, not a list"},
      {R"({"version": 2, "new": 1})", "format version 2 needs a newer untwist"},
      {R"({"ouputs": []})", R"(unknown key "ouputs")"},
      {R"({"outputs": [], "outputs": []})", R"(key "outputs" is given twice)"},
      {R"({"inputs": [{"name": "x"}], "outputs": ["x"]})", R"(input 0 "x" has no type)"},
      {R"({"opset": 13, "opsets": [{"version": 17}], "outputs": []})", R"("opset" is 13, but "opsets" has 17)"},
      {one("{'op': 'Relu', 'name': 'a/b', 'input': ['x']}"), R"(node 0 "a/b" (Relu): unknown key "input")"},
      {one(NodeText("Transpose", "'prem': [0]")), R"(node 0 (Transpose): attribute "prem": there is no such)"},
      {one(NodeText("Transpose", "'perm': [0], 'perm': [0]")), R"(key "perm" is given twice)"},
      {one(NodeText("Transpose", "'perm': [0, 1, -4]")), "has no axis -4"},
      {one(NodeText("Softmax", "'axis': 1.5")), "expected an integer, not 1.5"},
      {one(NodeText("Elu", "'alpha': 1e39")), "out of range for float32"},
      {one("{'op': 'Tile', 'inputs': ['x', 'x'], 'outputs': ['y'], 'attrs': {'repeats': [1]}}"),
       "also given as input 1"},
      {one("{'op': 'Relu', 'inputs': ['y'], 'outputs': ['y']}"), "cycle"},
      {one(Transform("NCW", "NCW4c")), "node 0 (LayoutTransform): axis C has size 6, which blocks of 4 do not divide"},
      {one(Transform("NCHW", "NHWC")), "does not fit the input's shape [1,6,5]"},
      {one(Transform("NCW", "NCH")), "must name the same axes"},
      {one(Transform("NCW", "NCW4")), R"(dst_layout "NCW4": expected a capital)"},
      {WithConstant("'type': 'float', 'shape': [], 'values': 1"), R"(constant 0 "c": "type": expected an element)"},
      {WithConstant("'type': 'int8', 'shape': [3], 'values': [1]"), "too few values: int8[3] needs 3, not 1"},
      {WithConstant("'type': 'int8', 'shape': [2], 'values': [1, 128]"), "item 1: 128 is out of range for int8"},
      {WithConstant("'type': 'float16', 'shape': [], 'values': 1e5"), "out of range for float16"},
      {WithConstant("'type': 'int8', 'shape': [2, 1], 'values': [[1, 2]]"), "nested lists"},
      {WithConstant("'type': 'int8', 'shape': [1], 'data': {'file': '../x'}"), "leaves the model's folder"},
  };
  for (const auto& [text, cause] : cases) {
    Put("m.json", text);
    ExpectRefusal("m.json", cause);
  }
}

std::vector<std::string> WarningsOf(const std::string& text) {
  std::vector<std::string> warnings;
  EXPECT_EQ(ModelFromJson(absl::StrReplaceAll(text, {{"'", "\""}}), &warnings).status(), absl::OkStatus()) << text;
  return warnings;
}

// y is the Transpose of x, which is [n,3].
std::string Declaring(const std::string& output, const std::string& more = "") {
  return absl::StrReplaceAll(GraphText("'n', 3", NodeText("Transpose", ""), more),
                             {{R"(["y"]})", "[" + output + "]}"}});
}

TEST(JsonWarnings, NameThePlaceAndTheCause) {
  const auto one = [](const std::string& node, const std::string& more = "") { return GraphText("2, 3", node, more); };
  const std::string relu = NodeText("Relu", "");
  const std::string leak =
      "'functions': [{'name': 'Leak', 'domain': 'my', 'inputs': ['x'], 'outputs': ['y'], 'nodes': [";
  const std::pair<std::string, const char*> cases[] = {
      {one(NodeText("Tranpose", "")),
       R"(node 0 (Tranpose): ONNX has no such operator, so it passes through; did you mean "Transpose"?)"},
      {one(NodeText("Frobnicate", "")), "one of your own needs a domain"},
      {one(NodeText("Gelu", "")), "opset 17 has no such operator, so it passes through; it came in opset 20"},
      {one(relu, leak + NodeText("Sigmiod", "") + "]}],"), R"(function "Leak": node 0 (Sigmiod))"},
      {one("{'op': 'Leek', 'domain': 'my', 'inputs': ['x'], 'outputs': ['y']}", leak + relu + "]}],"),
       R"(no such function; did you mean "Leak"?)"},
      {one("{'op': 'Gelu', 'domain': 'com.microsft', 'inputs': ['x'], 'outputs': ['y']}"), R"("com.microsoft"?)"},
      {one("{'op': 'Relu', 'inputs': ['x', 'x'], 'outputs': ['y']}"), "it has 2 inputs, and opset 17 allows 1"},
      {one("{'op': 'Relu', 'inputs': ['x'], 'outputs': ['y', 'z']}"), "it has 2 outputs"},
      {one(NodeText("Softmax", "'axsi': {'int': 0}")), R"(attribute "axsi": the operator has none of that name)"},
      {one(NodeText("Elu", "'alpha': {'int': 1}")), "given as int, and the operator wants float"},
      {one(NodeText("Pad", "'pads': [0, 1, 0, 1], 'mode': 'reflet'")), R"(did you mean "reflect"?)"},
      {one(NodeText("Softmax", "'axis': true")), R"(node 0 (Softmax): "axis": expected a number)"},
      {one(NodeText("Identity", ""), "'opset': true,"), R"("opset": expected a number; true is read as 1)"},
      {one(relu, "'opsets': [{'domain': 'my', 'version': true}],"), R"(opset 0: "version": expected a number)"},
      {one(relu, "'ir_version': 0,"), R"("ir_version")"},
      {WithConstant("'type': 'int8', 'shape': [true], 'values': [1]"), R"(constant 0 "c": "shape")"},
      {one(relu, "'value_info': ['z'],"), R"(value_info 0 "z": the graph has no such value)"},
      {one(relu, "'value_info': ['y', 'y'],"), R"(value_info 1 "y": the value is declared twice)"},
      {one(relu, "'annotations': [{'name': 'z'}],"), R"(annotation 0 "z")"},
      {one(relu, "'value_info': [{'name': 'y', 'shape': [6]}],"), R"(value_info 0 "y": it is declared as "[6]")"},
      {one(relu, "'constants': [{'name': 'x', 'type': 'float32', 'shape': [], 'values': 1}],"), "its default"},
      {Declaring("{'name': 'y', 'shape': ['n', 3]}"),
       R"(output 0 "y": it is declared as "float32[n,3]", but is "float32[3,n]")"},
      {Declaring("{'name': 'y', 'shape': [3, 1]}"), "float32[3,1]"},
      {Declaring("{'name': 'y', 'type': 'int64'}"), "int64"},
  };
  for (const auto& [text, cause] : cases) EXPECT_THAT(WarningsOf(text), testing::ElementsAre(HasSubstr(cause))) << text;
}

TEST(JsonWarnings, SpareWhatIsMeant) {
  const std::string texts[] = {
      Declaring("{'name': 'y', 'shape': [3, 'n']}"),
      Declaring("{'name': 'y', 'shape': [null, 'rows']}", "'value_info': ['x'],"),
      GraphText("2, 3", NodeText("ReduceSum", "'axes': [1], 'keepdims': false")),
      GraphText("2, 3", NodeText("Clip", "'min': 0, 'max': null")),
      GraphText("2, 3", Transform("NC", "CN")),
      GraphText("2, 3", NodeText("OfTheFuture", ""), "'opset': 99,"),
      GraphText("2, 3", "{'op': 'LayerNormalization', 'inputs': ['x', 'x'], 'outputs': ['y']}", "'opset': 13,"),
      GraphText("2, 3", "{'op': 'Tranpose', 'domain': 'mine', 'inputs': ['x'], 'outputs': ['y']}"),
      WithConstant("'type': 'bool', 'shape': [1], 'values': [true]"),
  };
  for (const std::string& text : texts) EXPECT_THAT(WarningsOf(text), testing::IsEmpty()) << text;
}

TEST_F(JsonTest, WarningsNameTheFileAndAreFew) {
  std::vector<std::string> warnings;
  const std::string names = absl::StrJoin(std::vector<std::string>(25, "'z'"), ",");
  const std::string path = Put("m.json", GraphText("2", NodeText("Relu", ""), "'value_info': [" + names + "],"));
  ASSERT_TRUE(ReadModel(path, &warnings).ok());
  ASSERT_EQ(warnings.size(), 21);
  EXPECT_EQ(warnings.back(), path + ": and 5 more");
}

TEST_F(JsonTest, RefusesAFullyDeclaredGraphThatCannotRunUnlessItIsVerbatim) {
  Model model = Parse(GraphText("2, 3", NodeText("Transpose", "'perm': [1, 0]")));
  model.graph.nodes[0].Set("perm", Ints{1, 1});
  ASSERT_TRUE(WriteModel(model, Path("m.json")).ok());
  EXPECT_EQ(Read("m.json").graph.nodes.size(), 1);
  Put("m.json", absl::StrReplaceAll(Contents("m.json"), {{R"("verbatim": true,)", ""}}));
  ExpectRefusal("m.json", "node 0 (Transpose)");
}

}  // namespace
}  // namespace untwist::internal
