// The program itself: exit codes, messages, and what it leaves on disk.
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "bench/graphs/text_graph.h"
#include "frontend/formats/storage/input.h"
#include "tests/frontend/formats_fixture.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr absl::string_view kTwisted =
    "x: f32[N,3,5]; a = Transpose(x, perm=[1,2,0]); b = Relu(a); y = Transpose(b, perm=[2,0,1])";

class CommandTest : public FormatsTest {
 protected:
  void PutGraph(const std::string& name, absl::string_view text) const { Write(ParseModel(text), name); }

  // Starts the program in the test's folder, after the shell commands `before`. Its first line is its process id.
  std::FILE* Start(const std::string& arguments, const std::string& before = "") const {
    return popen(
        absl::StrCat("cd '", Path(""), "'; echo $$;", before, "exec '", UNTWIST_COMMAND, "' 2>&1 ", arguments).c_str(),
        "r");
  }

  static std::string ReadUpTo(char end, std::FILE* pipe) {
    std::string text;
    for (int c = std::fgetc(pipe); c != EOF && c != end; c = std::fgetc(pipe)) text += static_cast<char>(c);
    return text;
  }

  // As in "exit 2: what it printed".
  static std::string Finish(std::FILE* pipe) {
    const std::string text = ReadUpTo('\0', pipe);
    const int status = pclose(pipe);
    return WIFEXITED(status) ? absl::StrCat("exit ", WEXITSTATUS(status), ": ", text)
                             : absl::StrCat("signal ", WTERMSIG(status));
  }

  std::string Run(const std::string& arguments, const std::string& before = "") const {
    std::FILE* pipe = Start(arguments, before);
    ReadUpTo('\n', pipe);
    return Finish(pipe);
  }

  // Each file's name and contents.
  std::map<std::string, std::string> Snapshot() const {
    std::map<std::string, std::string> files;
    for (const std::string& name : Files()) files[name] = Contents(name);
    return files;
  }

  void ExpectNothingWritten(const std::string& arguments, int code, const std::string& cause,
                            const std::string& limits = "") const {
    const auto before = Snapshot();
    EXPECT_THAT(Run(arguments, limits), AllOf(StartsWith(absl::StrCat("exit ", code)), HasSubstr(cause))) << arguments;
    EXPECT_TRUE(Snapshot() == before) << arguments;
  }

  void PutHeavyGraph(const std::string& name) const {
    Model model = ParseModel("x: f32[300,200]; w: f32[200,300] = random; t = Transpose(w); y = Add(x, t)");
    model.has_external_data = true;
    Write(model, name);
  }
};

TEST_F(CommandTest, VerifyHasThreeAnswers) {
  PutGraph("a.onnx", kTwisted);
  PutGraph("same.json", "x: f32[N,3,5]; y = Relu(x)");
  PutGraph("other.onnx", "x: f32[N,3,5]; y = Abs(x)");
  PutGraph("unknown.onnx", "x: f32[N,3,5]; y = custom.Op(x)");
  ExpectNothingWritten("verify a.onnx same.json", 0, "same results");
  ExpectNothingWritten("verify a.onnx other.onnx", 1, R"(output "y" is off by)");
  ExpectNothingWritten("verify a.onnx other.onnx --dim N=7", 1, "is off by");
  ExpectNothingWritten("verify a.onnx other.onnx --tolerance 100", 0, "may be 100");
  ExpectNothingWritten("verify a.onnx unknown.onnx", 2, "unknown.onnx: node 0 (Op): cannot evaluate it");
  ExpectNothingWritten("verify a.onnx missing.onnx", 2, "missing.onnx: cannot read");
  ExpectNothingWritten("verify a.onnx same.json --dim M=7", 2, "\"M\"");
  ExpectNothingWritten("verify a.onnx same.json --tolerance -1", 2, "tolerance");
  ExpectNothingWritten("verify a.onnx", 2, "name two graphs");
}

TEST_F(CommandTest, VerifyTakesInputsFromFiles) {
  PutGraph("a.onnx", "x: u8[N]; y = Identity(x)");
  PutGraph("b.onnx", "x: u8[N]; y = Mul(x, x)");
  const std::string header = "{'descr': '|u1', 'shape': (2,)}";
  const std::string start = "\x93NUMPY\1" + std::string{0, static_cast<char>(header.size()), 0} + header;
  Put("ones.npy", start + "\1\1");
  Put("more.npy", start + "\1\3");
  ExpectNothingWritten("verify a.onnx b.onnx --input x=ones.npy", 0, "same results");
  ExpectNothingWritten("verify a.onnx b.onnx --input x=more.npy", 1, "element [1] is 9, not 3");
  ExpectNothingWritten("verify a.onnx b.onnx --input ones.npy", 2, "NAME=FILE.npy");
}

TEST_F(CommandTest, OptimizeWritesOnlyWhatItVerified) {
  PutGraph("m.onnx", kTwisted);
  EXPECT_THAT(Run("optimize m.onnx -o m.onnx --verify"), AllOf(StartsWith("exit 0"), HasSubstr("same results")));
  EXPECT_EQ(PrintNodes(Read("m.onnx").graph), "y = Relu(x)");

  PutGraph("m.onnx", "x: f32[99]; a = Mul(x, 1.1); y = Mul(a, 1.7)");
  ExpectNothingWritten("optimize m.onnx -o m.onnx --report r.json --verify --tolerance 0", 1,
                       R"(output "y" is off by)");
  PutGraph("m.onnx", "x: f32[N]; y = Reshape(x, [1009])");
  ExpectNothingWritten("optimize m.onnx -o out.onnx --verify", 2, "nothing was compared");
}

TEST_F(CommandTest, EveryCommandRefusesAGraphThatCannotRun) {
  const std::string ones = absl::StrJoin(Ints(65, 1), ",");
  const std::pair<std::string, const char*> cases[] = {
      {"x: f32[2]; a = Add(x, y); y = Relu(a)", "node 0 (Add): is on a cycle"},
      {"x: f32[2]; y = Add(x, z)", R"(node 0 (Add): input "z" is not defined)"},
      {"x: f32[2]; y = Relu(x); return z", R"(output "z" is not defined)"},
      {"x: f32[2]; y = Relu(x); y = Abs(x)", R"(node 1 (Abs): output "y" is defined twice)"},
      {"x: f32[2,3,5]; y = Transpose(x, perm=[0,2,2])", "node 0 (Transpose): perm [0,2,2]"},
      {"x: f32[2,3,5]; y = Transpose(x, perm=[1,0])", "node 0 (Transpose): perm [1,0]"},
      {"x: f32[2,3]; y = Reshape(x, [4,2])", "node 0 (Reshape): "},
      {"x: f32[4294967296,4294967296]; y = Relu(x)", R"(input "x": shape [4294967296,4294967296] has too many)"},
      {"x: f32[" + ones + "]; y = Relu(x)", R"(input "x": rank 65 is above the limit of 64)"},
  };
  for (const auto& [graph, cause] : cases) {
    for (const std::string name : {"m.onnx", "m.json"}) {
      PutGraph(name, graph);
      for (const char* command : {"optimize @ -o @", "convert @ -o out.onnx", "verify @ @"}) {
        ExpectNothingWritten(absl::StrReplaceAll(command, {{"@", name}}), 2, absl::StrCat(name, ": ", cause));
      }
    }
  }
}

TEST_F(CommandTest, RefusesWhatIsNoModel) {
  PutGraph("whole.onnx", kTwisted);
  PutGraph("whole.json", kTwisted);
  for (const std::string format : {".onnx", ".json"}) {
    const std::pair<std::string, const char*> cases[] = {
        {"", "the file is empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "this is a Git LFS pointer"},
        {Contents("whole" + format).substr(0, 60), format == ".onnx" ? "the file is truncated" : "line "},
    };
    for (const auto& [bytes, cause] : cases) {
      Put("m" + format, bytes);
      ExpectNothingWritten("optimize -o out.onnx m" + format, 2, absl::StrCat("m", format, ": ", cause));
    }
  }
  ExpectNothingWritten("optimize - -o out.onnx </dev/null", 2, "-: the file is empty");
}

TEST_F(CommandTest, RefusesMoreNodesThanTheLimit) {
  // The length of the graph, which holds nothing but empty nodes, takes three bytes.
  constexpr size_t kLength = 2 * (kMostNodes + 1);
  std::string onnx = {'\x3a', static_cast<char>(kLength | 128), static_cast<char>(kLength >> 7 | 128), kLength >> 14};
  std::string json = R"({"nodes": [)";
  for (size_t i = 0; i <= kMostNodes; ++i) {
    onnx += {'\n', '\0'};
    json += "0,";
  }
  Put("m.onnx", onnx);
  Put("m.json", json);
  ExpectNothingWritten("convert m.onnx -o out.onnx", 2, "m.onnx: a graph has more nodes than the limit of 500000");
  ExpectNothingWritten("convert m.json -o out.onnx", 2, "m.json: a graph has more nodes than the limit of 500000");
}

TEST_F(CommandTest, RefusesOutputsBeforeItWritesAny) {
  PutGraph("m.onnx", kTwisted);
  ExpectNothingWritten("optimize m.onnx -o out.onnx --report ./m.onnx", 2, "would overwrite m.onnx");
  ExpectNothingWritten("optimize m.onnx -o m.onnx --report no/report.json", 2, "no/report.json: cannot write");
}

TEST_F(CommandTest, ALimitOnFileSizeChangesNothing) {
  PutHeavyGraph("m.onnx");
  ExpectNothingWritten("optimize m.onnx -o m.onnx", 2, "cannot write the file", "ulimit -f 100;");
}

TEST_F(CommandTest, NothingIsWrittenUnlessEverythingCanBe) {
  PutGraph("m.onnx", kTwisted);
  for (const std::string option : {"--report", "--dot", "--egraph", "--html"}) {
    ExpectNothingWritten("optimize m.onnx -o m.onnx " + option + " /dev/fd/9 9>&-", 2, "/dev/fd/9: cannot write");
  }
  ExpectNothingWritten("optimize m.onnx -o m.onnx --report r --html page", 2, "page: cannot write", "ulimit -f 8;");
  ExpectNothingWritten("optimize m.onnx -o /dev/fd/9 --report r 9>&-", 2, "/dev/fd/9: cannot write");
  EXPECT_THAT(Run("optimize m.onnx -o - --report /dev/fd/9 9>&-"), StartsWith("exit 2: /dev/fd/9"));
}

// The result is larger than a pipe holds.
TEST_F(CommandTest, AReaderThatLeavesLeavesNoFile) {
  PutHeavyGraph("m.onnx");
  const auto before = Snapshot();
  EXPECT_EQ(Run("optimize m.onnx -o - --report r | head -c 1"), "exit 0: {");
  EXPECT_TRUE(Snapshot() == before);
}

TEST_F(CommandTest, ADescriptorIsWrittenWhereItStands) {
  PutGraph("m.onnx", kTwisted);
  for (const char* report : {"/dev/stdout >>log", "/dev/fd/5 5>>log", "link 5>>log"}) {
    Put("log", "before\n");
    EXPECT_EQ(Run(absl::StrCat("optimize m.onnx -o out.onnx -q --report ", report), "ln -sf /dev/fd/5 link;"),
              "exit 0: ");
    EXPECT_THAT(Contents("log"), AllOf(StartsWith("before\n{"), HasSubstr("stop_reason"))) << report;
  }
  EXPECT_EQ(Run("optimize m.onnx -o out.onnx --report /dev/stderr 2>log"), "exit 0: ");
  EXPECT_THAT(Contents("log"), AllOf(StartsWith("{"), HasSubstr("stop_reason"), HasSubstr("\nTranspose")));
  std::filesystem::remove(Path("link"));
  ExpectNothingWritten("optimize m.onnx -o out.onnx --report /dev/stdout >>m.onnx", 2, "would overwrite m.onnx");
}

TEST_F(CommandTest, AStreamWithoutAnExtensionGetsOnnx) {
  PutGraph("m.json", kTwisted);
  EXPECT_EQ(Run("optimize m.json -q -o /dev/stdout >out.onnx"), "exit 0: ");
  EXPECT_EQ(PrintNodes(Read("out.onnx").graph), "y = Relu(x)");
}

// Root gets a null device of its own, since a fault in the program could otherwise replace the system's.
TEST_F(CommandTest, TheNullDeviceTakesAModelWithItsDataFile) {
  struct stat null {};
  ASSERT_EQ(stat("/dev/null", &null), 0);
  if (geteuid() != 0) {
    std::filesystem::create_symlink("/dev/null", Path("null"));
  } else if (mknod(Path("null").c_str(), null.st_mode, null.st_rdev) != 0) {
    GTEST_SKIP() << "no device can be made here";
  }
  PutHeavyGraph("m.onnx");
  EXPECT_THAT(Run("optimize m.onnx -o null --report r"), StartsWith("exit 0"));
  EXPECT_THAT(Run("convert m.onnx -o null"), StartsWith("exit 0"));
  EXPECT_TRUE(std::filesystem::is_character_file(Path("null")));
  EXPECT_THAT(Files(), testing::ElementsAre("m.onnx", "m.onnx.data", "null", "r"));
}

TEST_F(CommandTest, SaysWhenMemoryRunsOut) {
  if (UNTWIST_SANITIZED) GTEST_SKIP() << "the sanitizers need all the address space";
  Model model = ParseModel("x: f32[100]; y = Relu(x)");
  for (int node = 0; node < 4000; ++node) {
    Node& split = model.graph.nodes.emplace_back(Node{"Split", {"x"}});
    for (int part = 0; part < 100; ++part) split.outputs.push_back(absl::StrCat("p", node, "_", part));
  }
  Write(model, "m.onnx");
  for (int megabytes = 100; megabytes < 200; megabytes += 20) {
    EXPECT_EQ(Run("optimize m.onnx -o out.onnx", absl::StrCat("ulimit -c 0; ulimit -v ", megabytes << 10, ";")),
              "exit 2: m.onnx: out of memory\n");
  }
  EXPECT_THAT(Files(), testing::ElementsAre("m.onnx"));
}

TEST_F(CommandTest, OptimizesInPlaceWithADataFile) {
  PutHeavyGraph("m.onnx");
  PutHeavyGraph("copy.onnx");
  EXPECT_THAT(Run("optimize m.onnx -o ./m.onnx"), StartsWith("exit 0"));
  EXPECT_EQ(Read("m.onnx").graph.nodes.size(), 1);
  EXPECT_THAT(Run("verify copy.onnx m.onnx"), StartsWith("exit 0"));
  EXPECT_THAT(Files(), testing::ElementsAre("copy.onnx", "copy.onnx.data", "m.onnx", "m.onnx.data"));
}

TEST_F(CommandTest, ALimitThatBindsStillGivesARightGraph) {
  PutGraph("m.onnx", kTwisted);
  for (const std::string limit : {"--max-enodes 1", "--max-iterations 1", "--time-limit 1e-9"}) {
    EXPECT_THAT(Run("optimize m.onnx -o out.onnx --verify " + limit),
                AllOf(StartsWith("exit 0"), HasSubstr("stopped early"), HasSubstr("same results")));
  }
}

// The result is larger than a pipe holds, so the program is still there when its first byte has come.
TEST_F(CommandTest, TheFirstInterruptDoesNotEndTheProgram) {
  PutHeavyGraph("m.onnx");
  std::FILE* pipe = Start("optimize m.onnx -o - 2>/dev/null");
  const int id = std::stoi(ReadUpTo('\n', pipe));
  ReadUpTo('{', pipe);
  kill(id, SIGINT);
  const std::string result = Finish(pipe);
  ASSERT_THAT(result.substr(0, 20), StartsWith("exit 0: "));
  Put("out.json", "{" + result.substr(8));
  EXPECT_THAT(Run("verify m.onnx out.json"), StartsWith("exit 0"));
}

// With 256 KB of stack, a recursion along the graph would have 128 bytes for each step.
TEST_F(CommandTest, ADeepGraphNeedsNoDeepStack) {
  constexpr int kDepth = 2000;
  std::string text = "v0: f32[2,3]; c0: f32[3,2] = random";
  for (int i = 0; i < kDepth; ++i) {
    absl::StrAppend(&text, "; v", i + 1, i % 100 == 0 ? " = Transpose(v" : " = Sin(v", i, ")");
    absl::StrAppend(&text, "; c", i + 1, " = Sin(c", i, ")");
  }
  PutGraph("m.onnx", absl::StrCat(text, "; t = Transpose(c", kDepth, "); y = Add(t, v", kDepth, ")"));
  EXPECT_THAT(Run("optimize m.onnx -o out.json --verify", "ulimit -s 256;"), StartsWith("exit 0"));
  EXPECT_EQ(Read("out.json").graph.nodes.size(), kDepth - kDepth / 100 + 1);
}

}  // namespace
}  // namespace untwist::internal
