#include <fcntl.h>
#include <sys/stat.h>

#include <functional>

#include "absl/cleanup/cleanup.h"
#include "bench/graphs/text_graph.h"
#include "ir/mapping.h"
#include "tests/frontend/formats_fixture.h"

namespace {
std::function<void()> after_rename;
}

// Takes the place of the C library's, so that a test can see each state that a kill could leave.
extern "C" int rename(const char* from, const char* to) noexcept {
  const int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  if (after_rename) after_rename();
  return result;
}

namespace untwist::internal {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// A model named `letter`, whose external weight is full of that letter.
Model ModelOf(char letter, int64_t size = 2000) {
  Model model = ParseModel("x: u8[1]; y = Add(x, w)");
  model.graph.name = std::string(1, letter);
  model.graph.constants.push_back({"w", Tensor::FromBytes(DataType::kUint8, {size}, std::string(size, letter))});
  model.has_external_data = true;
  return model;
}

class StorageTest : public FormatsTest {
 protected:
  // The letters of the model and of its data.
  std::string Letters(const std::string& name) const {
    const Model model = Read(name);
    return model.graph.name + model.graph.constants.at(0).tensor.bytes()[0];
  }

  absl::StatusOr<Tensor> Array(const std::string& header, const std::string& bytes) const {
    return ReadArray(
        Put("a.npy", "\x93NUMPY\1" + std::string{0, static_cast<char>(header.size()), 0} + header + bytes));
  }
};

TEST_F(StorageTest, AModelNeverMeetsTheDataOfAnother) {
  for (const std::string name : {"m.onnx", "m.json"}) {
    Write(ModelOf('a'), name);
    std::set<std::string> states;
    after_rename = [&] { states.insert(Letters(name)); };
    const absl::Cleanup reset = [] { after_rename = nullptr; };
    Write(ModelOf('b'), name);
    EXPECT_THAT(states, ElementsAre("aa", "bb"));
  }
  EXPECT_THAT(Files(), ElementsAre("m.json", "m.json.data", "m.onnx", "m.onnx.data"));
}

TEST_F(StorageTest, ARenamedModelKeepsItsWeights) {
  for (const std::string format : {".onnx", ".json"}) {
    Write(ModelOf('a'), "m" + format);
    fs::rename(Path("m" + format), Path("v1" + format));
    Write(ModelOf('b'), "m" + format);
    Write(ModelOf('c'), "m" + format);
    fs::rename(Path("m" + format), Path("v2" + format));
    Put("m" + format, "no model");
    Write(ModelOf('d'), "m" + format);
    EXPECT_EQ(Letters("v1" + format) + Letters("v2" + format) + Letters("m" + format), "aaccdd");
  }
  EXPECT_EQ(Files().size(), 12);
}

TEST_F(StorageTest, AModelThatLivesOnUnderAnotherNameKeepsItsWeights) {
  Write(ModelOf('a'), "soft.onnx");
  fs::rename(Path("soft.onnx"), Path("v1.onnx"));
  fs::create_symlink("v1.onnx", Path("soft.onnx"));
  Write(ModelOf('b'), "soft.onnx");
  EXPECT_EQ(Letters("v1.onnx") + Letters("soft.onnx"), "aabb");

  Write(ModelOf('a'), "hard.onnx");
  fs::create_hard_link(Path("hard.onnx"), Path("v2.onnx"));
  Write(ModelOf('b'), "hard.onnx");
  EXPECT_EQ(Letters("v2.onnx") + Letters("hard.onnx"), "aabb");
}

TEST_F(StorageTest, AnInputThatIsACopyOfTheOldModelKeepsItsWeights) {
  Write(ModelOf('a'), "m.onnx");
  fs::copy_file(Path("m.onnx"), Path("copy.onnx"));
  Model model = Read("copy.onnx");
  model.graph = ModelOf('b').graph;
  Write(model, "m.onnx");
  EXPECT_EQ(Letters("copy.onnx") + Letters("m.onnx"), "aabb");
}

TEST_F(StorageTest, WeightsAreNeverMoreOpenThanTheirModel) {
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  const absl::Cleanup reset = [mask = umask(022)] {
    umask(mask);
    after_rename = nullptr;
  };
  fs::permissions(Put("m.onnx", "old"), kPrivate);
  std::set<fs::perms> seen;
  after_rename = [&] {
    for (const std::string& name : Files()) seen.insert(fs::status(Path(name)).permissions());
  };
  Write(ModelOf('a'), "m.onnx");
  Write(ModelOf('b'), "m.onnx");
  EXPECT_THAT(seen, ElementsAre(kPrivate));

  fs::permissions(Path("m.onnx.data"), fs::perms::all);
  Write(ModelOf('b'), "m.onnx");
  EXPECT_EQ(fs::status(Path("m.onnx.data")).permissions(), kPrivate);

  fs::permissions(Path("m.onnx"), fs::perms::all);
  Write(ModelOf('c'), "m.onnx");
  EXPECT_EQ(fs::status(Path("m.onnx")).permissions(), fs::perms::all);
  EXPECT_EQ(fs::status(Path("m.onnx.data")).permissions(), kPrivate);
}

TEST_F(StorageTest, ReadsFromACacheOfLinksAndNoFurther) {
  fs::create_directories(Path("snapshots/main"));
  fs::create_directory(Path("blobs"));
  fs::create_directory(Path("blobs2"));
  Write(ModelOf('a'), "m.onnx");
  fs::rename(Path("m.onnx"), Path("blobs/1"));
  for (const char* copy : {"blobs/2", "blobs2/2", "snapshots/main/2"}) fs::copy_file(Path("m.onnx.data"), Path(copy));
  fs::create_symlink("../m.onnx.data", Path("blobs/3"));
  fs::create_symlink("../../blobs/1", Path("snapshots/main/m.onnx"));
  const auto link_data_to = [&](const char* target) {
    fs::remove(Path("snapshots/main/m.onnx.data"));
    fs::create_symlink(target, Path("snapshots/main/m.onnx.data"));
  };
  for (const char* target : {"../../m.onnx.data", "../../blobs/3", "../../blobs2/2", "2"}) {
    link_data_to(target);
    ExpectRefusal("snapshots/main/m.onnx", "a symbolic link leads out of the folder");
  }
  link_data_to("../../blobs/2");
  EXPECT_EQ(Letters("snapshots/main/m.onnx"), "aa");

  const std::string blobs = Contents("blobs/1") + Contents("blobs/2");
  Write(ModelOf('b'), "snapshots/main/m.onnx");
  EXPECT_EQ(Letters("snapshots/main/m.onnx"), "bb");
  EXPECT_EQ(Contents("blobs/1") + Contents("blobs/2"), blobs);
}

TEST_F(StorageTest, WritingAgainGivesTheSameBytes) {
  Write(ModelOf('a'), "m.onnx");
  const std::string first = Contents("m.onnx") + Contents("m.onnx.data");
  Convert("m.onnx", "m.onnx");
  EXPECT_EQ(Contents("m.onnx") + Contents("m.onnx.data"), first);
}

TEST_F(StorageTest, AModelWithDataReplacesALinkAndSparesWhatItLedTo) {
  fs::create_directory(Path("store"));
  Write(ModelOf('a'), "store/m.onnx");
  fs::create_symlink(Path("store/m.onnx"), Path("m.onnx"));
  Write(ModelOf('b'), "m.onnx");
  EXPECT_EQ(Letters("m.onnx"), "bb");
  EXPECT_EQ(Letters("store/m.onnx"), "aa");
}

TEST_F(StorageTest, ALoneFileIsWrittenThroughALinkAndKeepsItsPermissions) {
  fs::permissions(Put("real", "old"), fs::perms::owner_all);
  fs::create_symlink(Path("real"), Path("link"));
  EXPECT_EQ(WriteTextFile(Path("link"), "new"), absl::OkStatus());
  EXPECT_EQ(Contents("real"), "new");
  EXPECT_EQ(fs::status(Path("real")).permissions(), fs::perms::owner_all);
}

TEST_F(StorageTest, ComparingLargeWeightsLeavesThemWhole) {
  constexpr int64_t kSize = kMappedStep + 1;
  const Model model = ModelOf('a', kSize);
  Write(model, "m.onnx");
  const Tensor mapped = Read("m.onnx").graph.constants.at(0).tensor;
  EXPECT_TRUE(mapped == model.graph.constants[0].tensor);
  EXPECT_FALSE(mapped == Tensor::FromBytes(DataType::kUint8, {kSize}, std::string(kSize - 1, 'a') + "b"));
  EXPECT_TRUE(mapped.bytes() == std::string(kSize, 'a'));
  EXPECT_TRUE(model.graph.constants[0].tensor.bytes() == std::string(kSize, 'a'));
}

TEST_F(StorageTest, RefusesOutputsThatWouldLoseAFile) {
  Write(ModelOf('a'), "in.onnx");
  fs::create_symlink(Path("in.onnx"), Path("link"));
  fs::create_directory(Path("folder.onnx"));
  const Model input = Read("in.onnx");
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"no/out.onnx", "report", "No such file"},
      {"in.onnx/out.onnx", "report", "Not a directory"},
      {"folder.onnx", "report", "a directory"},
      {"out.onnx", "no/report", "No such file"},
      {"out.onnx", "./in.onnx", "would overwrite"},
      {"out.onnx", "link", "would overwrite"},
      {"out.onnx", "in.onnx.data", "would overwrite a data file"},
      {"out.onnx", "./out.onnx", "would overwrite"},
      {"out.onnx", "out.onnx.data", "would overwrite"},
      {"out.onnx", "out.onnx.1.data", "would overwrite"},
  };
  for (const auto& [output, report, cause] : cases) {
    EXPECT_THAT(CheckOutputs(input, Path(output), {Path(report)}).ToString(), HasSubstr(cause)) << output << report;
  }
  EXPECT_EQ(CheckOutputs(input, Path("in.onnx"), {Path("report"), "-", ""}), absl::OkStatus());
  EXPECT_FALSE(CheckOutputs(input, "-", {"-"}).ok());
}

TEST_F(StorageTest, ReadsArrays) {
  EXPECT_EQ(*Array("{'descr': '|i1', 'fortran_order': False, 'shape': (2, 3), }", "\1\2\3\4\5\6"),
            Tensor::From(DataType::kInt8, {2, 3}, Ints{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(*Array("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }", "\1\2\3\4\5\6"),
            Tensor::From(DataType::kUint8, {2, 3}, Ints{1, 3, 5, 2, 4, 6}));
  EXPECT_EQ(*Array("{'descr': '<f2', 'fortran_order': False, 'shape': (), }", std::string{0, 0x3c}),
            Tensor::From(DataType::kFloat16, {}, Ints{1}));
  EXPECT_THAT(Array("{'descr': '>f4', 'shape': (1,), }", "abcd").status().ToString(), HasSubstr("little-endian"));
  EXPECT_THAT(Array("{'descr': '<f4', 'shape': (2,), }", "abcd").status().ToString(), HasSubstr("too few bytes"));
  EXPECT_THAT(ReadArray(Put("b.npy", "1, 2, 3")).status().ToString(), HasSubstr("b.npy: this is no .npy file"));
}

}  // namespace
}  // namespace untwist::internal
