// The options of each command, and what they set.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "frontend/cli/arguments.h"

namespace untwist::internal {

struct OptionRow {
  enum class Arity {
    kNone,
    kOne,
    kOneEachTime,  // It may be repeated.
    kAtMostOne,
    kSome,
    kAny,
  };

  const char* names;  // Joined by commas.
  Arity arity;
  const char* placeholder;
  const char* help;

  // Called for each value, or once with "" if there is none. An error need not name the option.
  std::function<absl::Status(const std::string& value, Arguments& arguments)> apply;
};

using OptionRows = std::vector<OptionRow>;

OptionRows OptionsOf(Arguments::Command command);

// Those of `untwist IN OUT`: the options of `optimize`, and then those of onnxsim and onnxslim. They apply in this
// order.
OptionRows ShortFormOptions();

// For an option that was refused, "; " and what to use instead. Empty if we do not know the option.
std::string AdviceFor(const std::string& option);

}  // namespace untwist::internal
