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

// Those of onnxsim and onnxslim, which only `untwist IN OUT` takes. They apply in this order, after the others.
OptionRows PeerOptions();

}  // namespace untwist::internal
