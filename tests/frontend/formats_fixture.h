// A folder for each test of the file formats.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include "frontend/formats/files.h"
#include "ir/status.h"

namespace untwist::internal {

class FormatsTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string Path(const std::string& name) const { return folder_ + "/" + name; }

  // Returns the path.
  std::string Put(const std::string& name, const std::string& contents) const {
    std::ofstream(Path(name), std::ios::binary) << contents;
    return Path(name);
  }

  std::string Contents(const std::string& name) const {
    std::ostringstream contents;
    contents << std::ifstream(Path(name), std::ios::binary).rdbuf();
    return contents.str();
  }

  std::set<std::string> Files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) names.insert(entry.path().filename());
    return names;
  }

  // A failure fails the test, and gives an empty model.
  Model Read(const std::string& name) const {
    absl::StatusOr<Model> model = ReadModel(Path(name));
    EXPECT_EQ(model.status(), absl::OkStatus());
    return std::move(model).value_or(Model());
  }

  void Write(const Model& model, const std::string& name) const {
    EXPECT_EQ(WriteModel(model, Path(name)), absl::OkStatus());
  }

  void Convert(const std::string& from, const std::string& to) const { Write(Read(from), to); }

  void ExpectRefusal(const std::string& name, const std::string& cause) const {
    EXPECT_THAT(std::string(ReadModel(Path(name)).status().message()),
                testing::AllOf(testing::StartsWith(Path(name) + ": "), testing::HasSubstr(cause)));
  }

 private:
  std::string folder_ = testing::TempDir() + "untwist-XXXXXX";
};

}  // namespace untwist::internal
