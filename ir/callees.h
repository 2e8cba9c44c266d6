// The local functions that nodes call.
#pragma once

#include <string>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "ir/model.h"

namespace untwist::internal {

class Callees {
 public:
  using Key = std::tuple<std::string, std::string, std::string>;

  static Key KeyOf(const Node& call) { return {call.domain, call.op, call.overload}; }
  static Key KeyOf(const Function& function) { return {function.domain, function.name, function.overload}; }

  // `model` must outlive this.
  explicit Callees(const Model& model);

  // Null unless `call` fits exactly one function, and we understand all of both.
  const Function* Find(const Node& call) const;

 private:
  absl::flat_hash_map<Key, const Function*> functions_;
};

// The nodes of `function` with the attributes that `call` gives them, between its inputs and outputs.
Graph BodyOfCall(const Function& function, const Node& call);

}  // namespace untwist::internal
