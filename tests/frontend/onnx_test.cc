#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "absl/strings/str_cat.h"
#include "tests/frontend/formats_fixture.h"

namespace untwist::internal {
namespace {

using testing::ElementsAre;

onnx::ModelProto ProtoOf(const std::string& text) {
  onnx::ModelProto proto;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &proto));
  return proto;
}

std::string WithGraph(const std::string& graph) {
  return absl::StrCat("ir_version: 8 opset_import { version: 17 } graph {", graph, "}");
}

// The encoding of a short string or message.
std::string Field(int number, const std::string& value) {
  const int tag = number * 8 + 2;
  return (tag < 128 ? std::string(1, tag) : std::string{static_cast<char>(tag | 128), static_cast<char>(tag >> 7)}) +
         static_cast<char>(value.size()) + value;
}

void AddEncoded(google::protobuf::Message* message, const std::string& fields) {
  ASSERT_TRUE(message->ParseFromString(message->SerializeAsString() + fields));
}

class OnnxTest : public FormatsTest {
 protected:
  void PutModel(const std::string& name, const std::string& text) { Put(name, ProtoOf(text).SerializeAsString()); }

  onnx::ModelProto ProtoIn(const std::string& name) {
    onnx::ModelProto proto;
    EXPECT_TRUE(proto.ParseFromString(Contents(name)));
    return proto;
  }

  // The tensors of `proto` must be stored as we would store them.
  void ExpectSurvives(const onnx::ModelProto& proto) {
    Put("in.onnx", proto.SerializeAsString());
    Convert("in.onnx", "direct.ONNX");
    Convert("in.onnx", "middle.Json");
    Convert("middle.Json", "indirect.onnx");
    EXPECT_EQ(ProtoIn("direct.ONNX").DebugString(), proto.DebugString());
    EXPECT_EQ(Contents("indirect.onnx"), Contents("direct.ONNX")) << Contents("middle.Json");
  }

  void PutExternal(const std::string& name, const std::string& location, const std::string& more = "") {
    PutModel(name, WithGraph(absl::StrCat("initializer { name: 'w' data_type: 2 dims: 2000 data_location: EXTERNAL ",
                                          "external_data { key: 'location' value: '", location, "' }", more, "}")));
  }
};

TEST_F(OnnxTest, GraphsSurvive) {
  for (
      const char* graph : {
          "",
          "name: '' doc_string: '' node { op_type: 'Relu' name: '' domain: '' doc_string: '' input: '' output: 'y' }",
          "node { op_type: 'Relu' input: 'a' output: 'b' } node { op_type: 'Relu' input: 'x' output: 'a' } "
          "input { name: 'x' } output { name: 'b' }",
          R"(node { op_type: 'Op' domain: 'other' attribute { name: 'i' type: INT i: -9223372036854775808 }
                     attribute { name: 'f' type: FLOAT f: 1 } attribute { name: 'z' type: FLOAT f: -0.0 }
                     attribute { name: 'inf' type: FLOAT f: -inf } attribute { name: 's' type: STRING s: 'nan' }
                     attribute { name: 'bytes' type: STRING s: '\377\000' } attribute { name: 'zero' type: INT }
                     attribute { name: 'a' type: INTS } attribute { name: 'b' type: FLOATS }
                     attribute { name: 'c' type: STRINGS } attribute { name: 'd' type: GRAPHS }
                     attribute { name: 'e' type: FLOATS floats: [nan, 7.038531e-26] doc_string: 'doc' }
                     attribute { name: 'untyped' i: 3 } attribute { name: 'g' type: GRAPHS graphs { name: 'g' } }
                     attribute { name: 't' type: TENSORS tensors { data_type: 1 float_data: 1 } }
                     attribute { name: 'p' type: TYPE_PROTO tp { tensor_type { elem_type: 1 } } } })",
          R"(node { op_type: 'LeakyRelu' attribute { name: 'alpha' type: INT i: 1 } attribute { name: 'x' type: INT i: 1 } }
              node { op_type: 'Transpose' attribute { name: 'perm' type: INTS ints: [-1, 0] } }
              node { op_type: 'Reshape' attribute { name: 'shape' type: INTS ints: 4 } }
              node { op_type: 'LayoutTransform' attribute { name: 'src_layout' type: STRING s: 'NC' } })",
          R"(node { op_type: 'If' attribute { name: 'then_branch' type: GRAPH g {
                     doc_string: 'inner' node { op_type: 'Neg' input: 'x' output: 'y' } output { name: 'y' } } } })",
          R"(input { name: 'a' doc_string: 'd' type { denotation: 'IMAGE' tensor_type { elem_type: 1 shape {
                      dim { dim_value: 0 } dim { dim_param: '' } dim {} dim { dim_param: 'n' denotation: 'B' } } } } }
              input { name: 'b' type { tensor_type { elem_type: 99 shape {} } } }
              input { name: 'c' type {} } input { name: 'd' type { tensor_type { elem_type: 0 } } }
              input { name: 'e' type { sequence_type { elem_type { denotation: 'inner' map_type {
                      key_type: 7 value_type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } } } } } } }
              input { name: 'f' type { optional_type { elem_type { sparse_tensor_type { elem_type: 1 } } } } }
              value_info { name: 'g' type { sequence_type {} } } value_info { type { opaque_type { name: 'o' } } })",
          R"(initializer { name: 'a' data_type: 8 dims: 2 string_data: ['\303\251"', '\200'] doc_string: 'd' }
              initializer { name: 'b' data_type: 7 dims: 2 int64_data: [9007199254740993, 1] }
              initializer { name: 'c' data_type: 1 raw_data: '\001\000\300\177' }
              initializer { name: 'd' data_type: 1 dims: [0, 3] }
              initializer { name: 'e' data_type: 40 dims: 5 raw_data: 'xyz' }
              initializer { name: 'f' data_type: 40 dims: 5 int32_data: 3 }
              sparse_initializer { values { name: 's' data_type: 1 dims: 1 float_data: 2 } dims: 9 }
              quantization_annotation { tensor_name: 'a' quant_parameter_tensor_names { key: 'SCALE' value: 'c' } })",
      }) {
    SCOPED_TRACE(graph);
    ExpectSurvives(ProtoOf(WithGraph(graph)));
  }
}

TEST_F(OnnxTest, ModelFieldsSurvive) {
  ExpectSurvives(ProtoOf(R"(
      ir_version: 9 producer_name: '' producer_version: '1' domain: 'd' model_version: 0 doc_string: 'doc' graph {}
      opset_import { domain: 'local' version: 1 } opset_import { domain: '' version: 30 }
      metadata_props { key: 'k' value: '1' } metadata_props { key: 'k' value: '' }
      training_info { algorithm { name: 'step' } }
      functions { name: 'F' domain: 'local' input: 'x' output: 'y' attribute: 'a' opset_import { version: 13 }
                  node { op_type: 'Elu' input: 'x' output: 'y' attribute { name: 'alpha' type: FLOAT ref_attr_name: 'a' } } }
      functions { name: 'G' })"));
  EXPECT_TRUE(Read("middle.Json").has_training);
  ExpectSurvives(ProtoOf("graph {} opset_import { domain: 'ai.onnx.ml' version: 3 } metadata_props { key: 'alone' }"));
}

TEST_F(OnnxTest, NewerFieldsSurviveAndLeaveNodesKnown) {
  onnx::ModelProto proto = ProtoOf(WithGraph("node { op_type: 'A' } node { op_type: 'B' } input { name: 'x' } "
                                             "initializer { data_type: 1 dims: 0 }") +
                                   "functions {}");
  const std::string entry = Field(1, "key") + Field(2, "value");
  onnx::GraphProto* graph = proto.mutable_graph();
  AddEncoded(graph->mutable_node(0), Field(8, "overload") + Field(9, entry));
  AddEncoded(graph->mutable_node(1), Field(99, "future"));
  AddEncoded(graph->mutable_input(0), Field(4, entry));
  AddEncoded(graph->mutable_initializer(0), Field(16, entry));
  AddEncoded(graph, Field(99, "future") + Field(16, entry));
  AddEncoded(proto.mutable_functions(0),
             Field(11, Field(1, "a")) + Field(12, Field(1, "v")) + Field(13, "") + Field(14, entry));
  AddEncoded(&proto, Field(99, "future"));
  ExpectSurvives(proto);
  const std::vector<Node> nodes = Read("in.onnx").graph.nodes;
  EXPECT_EQ(nodes.at(0).overload, "overload");
  EXPECT_THAT(nodes.at(0).extras.metadata, ElementsAre(testing::Pair("key", "value")));
  EXPECT_EQ(nodes.at(0).extras.unknown, "");
  EXPECT_NE(nodes.at(1).extras.unknown, "");
}

TEST_F(OnnxTest, ReadsListedValues) {
  const std::pair<const char*, std::vector<double>> cases[] = {
      {"data_type: 10 dims: 2 int32_data: [15360, 49152]", {1, -2}},
      {"data_type: 3 dims: 2 int32_data: [-128, 5]", {-128, 5}},
      {"data_type: 22 dims: 3 int32_data: [241, 7]", {1, -1, 7}},
      {"data_type: 12 dims: 1 uint64_data: 4294967295", {4294967295}},
      {"data_type: 11 double_data: 0.1", {0.1}},
  };
  for (const auto& [tensor, values] : cases) {
    PutModel("m.onnx", WithGraph(absl::StrCat("initializer {", tensor, "}")));
    EXPECT_EQ(Read("m.onnx").graph.constants.at(0).tensor.To<double>(), values) << tensor;
  }
}

TEST_F(OnnxTest, RefusesBadFiles) {
  std::string deep;
  for (int i = 0; i <= kDeepestSubgraph; ++i)
    deep = "node { op_type: 'If' attribute { name: 'g' type: GRAPH g {" + deep + "}}}";
  const std::pair<std::string, const char*> cases[] = {
      {"ir_version: 8", "there is no graph"},
      {"ir_version: 8 graph {}", "no opset is imported"},
      {WithGraph("initializer { name: 'w' data_type: 1 dims: 3 float_data: 1 }"),
       R"(tensor "w": too few values: float32[3] needs 3, not 1)"},
      {WithGraph("initializer { data_type: 2 dims: 1 raw_data: 'ab' }"), "too many bytes"},
      {WithGraph("initializer { data_type: 1 dims: -1 }"), "negative size"},
      {WithGraph("initializer { data_type: 1 dims: [4294967296, 4294967296] }"), "too many elements"},
      {WithGraph("node { op_type: 'Constant' name: 'n' attribute { name: 'value' type: TENSOR t {} } }"),
       R"(node 0 "n" (Constant): attribute "value": tensor: it has no element type)"},
      {WithGraph("node { op_type: 'A' attribute { name: 'a' } attribute { name: 'a' } }"), "given twice"},
      {WithGraph(deep), "nest more than 64 deep"},
  };
  for (const auto& [text, cause] : cases) {
    PutModel("m.onnx", text);
    ExpectRefusal("m.onnx", cause);
  }
  Put("empty.onnx", "");
  ExpectRefusal("empty.onnx", "the file is empty");
  Put("lfs.onnx", "version https://git-lfs.github.com/spec/v1\n");
  ExpectRefusal("lfs.onnx", "Git LFS pointer");
  ExpectRefusal("missing.onnx", "No such file");
  ExpectRefusal(".", "a directory");
}

TEST_F(OnnxTest, RefusesEveryTruncationOfWhatItWrote) {
  PutModel("m.onnx", WithGraph("node { op_type: 'Relu' input: 'x' }") + "functions { name: 'F' }");
  Convert("m.onnx", "m.onnx");
  const std::string whole = Contents("m.onnx");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_FALSE(ReadModel(Put("cut.onnx", whole.substr(0, size))).ok()) << size;
  }
}

TEST_F(OnnxTest, ExternalDataFollowsTheModel) {
  const std::string weights(2000, 'w');
  Put("weights", "skipped" + weights);
  PutExternal("a.onnx", "./weights", "external_data { key: 'offset' value: '7' }");
  Convert("a.onnx", "b.json");
  Convert("b.json", "c.onnx");
  Convert("c.onnx", "c.onnx");
  EXPECT_THAT(Files(), ElementsAre("a.onnx", "b.json", "b.json.data", "c.onnx", "c.onnx.data", "weights"));
  EXPECT_EQ(Read("c.onnx").graph.constants.at(0).tensor.bytes(), weights);
}

TEST_F(OnnxTest, KeepsTheDataFileOfARenamedInput) {
  Put("m.onnx.data", std::string(2000, 'w'));
  PutExternal("old.onnx", "m.onnx.data");
  Model model = Read("old.onnx");
  model.graph.constants.at(0).tensor = Tensor::FromBytes(DataType::kUint8, {2000}, std::string(2000, 'n'));
  Write(model, "m.onnx");
  EXPECT_EQ(Read("old.onnx").graph.constants.at(0).tensor.bytes()[0], 'w');
  EXPECT_EQ(Read("m.onnx").graph.constants.at(0).tensor.bytes()[0], 'n');
}

TEST_F(OnnxTest, ReadsDataOnlyInsideTheFolder) {
  std::filesystem::create_directory(Path("in"));
  Put("outside", std::string(2000, 'o'));
  Put("in/short", "s");
  Put("in/pointer", "version https://git-lfs.github.com/spec/v1\n");
  std::filesystem::create_symlink(Path("outside"), Path("in/soft"));
  std::filesystem::create_directory_symlink(Path("."), Path("in/up"));
  std::filesystem::create_hard_link(Path("outside"), Path("in/hard"));
  const std::tuple<std::string, const char*, const char*> cases[] = {
      {Path("outside"), "", "must be relative"},
      {"a/../../outside", "", "leaves the model's folder"},
      {"soft", "", "symbolic link"},
      {"up/outside", "", "symbolic link"},
      {"hard", "", "hard links"},
      {"gone", "", R"(tensor "w": data file "gone": cannot read)"},
      {"pointer", "", "Git LFS pointer"},
      {"short", "", "too few bytes"},
      {"short", "external_data { key: 'length' value: '2000' }", "pass the end"},
      {"short", "external_data { key: 'offset' value: '2' }", "pass the end"},
      {"short", "external_data { key: 'offset' value: '-1' }", "negative"},
  };
  for (const auto& [location, more, cause] : cases) {
    PutExternal("in/m.onnx", location, more);
    ExpectRefusal("in/m.onnx", cause);
  }
}

TEST_F(OnnxTest, AFailedWriteChangesNothing) {
  Put("weights", std::string(2000, 'w'));
  PutExternal("a.onnx", "weights");
  Put("b.onnx", "old");
  std::filesystem::create_directory(Path("c.onnx"));
  EXPECT_FALSE(WriteModel(Read("a.onnx"), Path("c.onnx")).ok());
  {
    Transaction files;
    EXPECT_TRUE(AddModel(Read("a.onnx"), Path("b.onnx"), files).ok());
    EXPECT_FALSE(AddText(Path("no/report.json"), "text", files).ok());
  }
  EXPECT_EQ(Contents("b.onnx"), "old");
  EXPECT_THAT(Files(), ElementsAre("a.onnx", "b.onnx", "c.onnx", "weights"));
}

}  // namespace
}  // namespace untwist::internal
