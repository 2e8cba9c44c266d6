#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

std::string AbilitiesOf(const Op& op) {
  if (op.rearrange != nullptr) return "They are layouts themselves";
  if (op.describe != nullptr)
    return op.evaluate != nullptr ? "Layouts move through; evaluated" : "Layouts move through";
  return op.evaluate != nullptr ? "Evaluated" : "Shapes only";
}

TEST(OperatorList, IsThatOfTheTable) {
  std::map<std::string, std::set<std::string>> groups;
  for (const Op* op : AllOps()) groups[AbilitiesOf(*op)].insert(op->name);
  std::string table = "| What untwist does | Operators |\n| --- | --- |\n";
  for (const auto& [abilities, names] : groups) {
    absl::StrAppend(&table, "| ", abilities, " | ", absl::StrJoin(names, ", "), " |\n");
  }
  std::stringstream page;
  page << std::ifstream(UNTWIST_EXAMPLES "/../docs/operators.md").rdbuf();
  EXPECT_TRUE(page.str().ends_with(table)) << "docs/operators.md must end with:\n\n" << table;
}

}  // namespace
}  // namespace untwist::internal
