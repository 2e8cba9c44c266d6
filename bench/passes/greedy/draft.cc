#include "bench/passes/greedy/draft.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// The domain of the node that gives a value the name under which the outside knows it.
constexpr char kPinDomain[] = "untwist.pin";

Node Renamed(Node node, const Renaming& renaming) {
  for (std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
    for (std::string& name : *names) {
      if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
    }
  }
  return node;
}

std::vector<std::string> NamesSeenOutside(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes) {
    for (std::string& name : CapturesOf(node)) names.push_back(std::move(name));
  }
  for (const Declaration& output : graph.outputs) names.push_back(output.name);
  for (const Annotation& annotation : graph.annotations) {
    names.push_back(annotation.value);
    for (const auto& parameter : annotation.parameters) names.push_back(parameter.second);
  }
  return names;
}

}  // namespace

absl::StatusOr<Draft> Draft::Of(const Model& model) {
  ASSIGN_OR_RETURN(Inference inference, Infer(model));
  return Draft(model, std::move(inference));
}

Draft::Draft(const Model& model, Inference inference) : shell_(model), inference_(std::move(inference)) {
  const auto is_constant = [&](const auto& named) { return value(named.name).tensor.has_value(); };
  Graph& shell = shell_.graph;
  shell.nodes.clear();
  std::erase_if(shell.constants, is_constant);
  // Before IR version 4, constants are listed as inputs too.
  std::erase_if(shell.inputs, is_constant);
  shell_.ir_version = std::max<int64_t>(shell_.ir_version, 4);

  absl::flat_hash_set<std::string> settled;
  for (const Declaration& input : shell.inputs) settled.insert(input.name);
  for (const SparseConstant& constant : shell.sparse_constants) settled.insert(constant.name);
  Renaming renaming;
  for (const std::string& name : NamesSeenOutside(model.graph)) {
    if (!inference_.values.contains(name) || !settled.insert(name).second) continue;
    const std::string inner = renaming[name] = NewName();
    inference_.values.emplace(inner, value(name));
    Insert({.op = "Pin", .inputs = {inner}, .outputs = {name}, .domain = kPinDomain}, false);
  }
  const auto store = [&](const std::string& name) { Insert(Renamed({"Constant", {}, {name}}, renaming), true); };
  for (const Constant& constant : model.graph.constants) {
    if (is_constant(constant)) store(constant.name);
  }
  for (const Node& node : model.graph.nodes) {
    if (node.Is("Constant") && node.outputs.size() == 1 && !node.outputs[0].empty() && value(node.outputs[0]).tensor) {
      store(node.outputs[0]);
    } else {
      Insert(Renamed(node, renaming), false);
    }
  }
  Prune();
}

Model Draft::ToModel() const {
  const std::vector<const Node*> nodes = Nodes();
  Renaming renaming;
  for (const Node* node : nodes) {
    if (node->domain == kPinDomain && producers_.contains(node->inputs[0])) {
      renaming.try_emplace(node->inputs[0], node->outputs[0]);
    }
  }
  Model model = shell_;
  for (const Node* node : nodes) {
    Node renamed = Renamed(*node, renaming);
    if (node->domain == kPinDomain) {
      if (renamed.inputs != renamed.outputs) model.graph.nodes.push_back({"Identity", renamed.inputs, renamed.outputs});
    } else if (std::optional<Tensor> tensor = node->outputs.empty() ? std::nullopt : Stored(node->outputs[0])) {
      model.graph.constants.push_back({renamed.outputs[0], *std::move(tensor)});
    } else {
      model.graph.nodes.push_back(std::move(renamed));
    }
  }
  return model;
}

const Draft::Entry* Draft::EntryOf(const std::string& name) const {
  const auto found = producers_.find(name);
  return found != producers_.end() ? &entries_[found->second] : nullptr;
}

std::optional<Tensor> Draft::Stored(const std::string& name) const {
  const Entry* entry = EntryOf(name);
  return entry != nullptr && entry->is_stored ? inference_.values.at(name).tensor : std::nullopt;
}

const Node* Draft::Producer(const std::string& name) const {
  const Entry* entry = EntryOf(name);
  return entry != nullptr && entry->is_understood ? &entry->node : nullptr;
}

std::vector<const Node*> Draft::Users(const std::string& name) const {
  std::vector<const Node*> users;
  if (UseCount(name) == 0) return users;
  for (const int user : users_.at(name)) users.push_back(entries_[user].is_understood ? &entries_[user].node : nullptr);
  return users;
}

size_t Draft::UseCount(const std::string& name) const {
  const auto found = users_.find(name);
  return found != users_.end() ? found->second.size() : 0;
}

std::vector<int> Draft::Order() const {
  enum class Mark { kNew, kOpen, kDone };
  std::vector<Mark> marks(entries_.size());
  std::vector<int> order;
  std::vector<int> stack;
  for (int index = static_cast<int>(entries_.size()) - 1; index >= 0; --index) {
    if (!entries_[index].is_removed) stack.push_back(index);
  }
  const auto push = [&](const std::string& name) {
    const auto found = producers_.find(name);
    if (found != producers_.end() && marks[found->second] == Mark::kNew) stack.push_back(found->second);
  };
  while (!stack.empty()) {
    const int index = stack.back();
    if (marks[index] == Mark::kNew) {
      marks[index] = Mark::kOpen;
      std::for_each(entries_[index].node.inputs.rbegin(), entries_[index].node.inputs.rend(), push);
      std::ranges::for_each(CapturesOf(entries_[index].node), push);
      continue;
    }
    if (std::exchange(marks[index], Mark::kDone) == Mark::kOpen) order.push_back(index);
    stack.pop_back();
  }
  return order;
}

std::vector<const Node*> Draft::Nodes() const {
  std::vector<const Node*> nodes;
  for (const int index : Order()) nodes.push_back(&entries_[index].node);
  return nodes;
}

void Draft::Sweep(absl::FunctionRef<void(const Node&)> visit, Direction direction) {
  std::vector<int> order = Order();
  if (direction == Direction::kBackward) std::ranges::reverse(order);
  for (const int index : order) {
    if (entries_[index].is_removed || !entries_[index].is_understood) continue;
    visit(entries_[index].node);
    Prune();
  }
}

std::string Draft::NewName() {
  std::string name;
  do name = absl::StrCat("v", names_++);
  while (inference_.values.contains(name));
  return name;
}

void Draft::Insert(Node node, bool is_stored) {
  const int index = static_cast<int>(entries_.size());
  bool is_understood =
      !is_stored && node.IsStandard() && !node.outputs.empty() && !node.outputs[0].empty() && FindOp(node, opset());
  for (const std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
    for (const std::string& name : *names) {
      if (name.empty()) continue;
      is_understood &= inference_.values.at(name).shape.has_value();
      if (names == &node.inputs) {
        users_[name].push_back(index);
      } else {
        producers_[name] = index;
      }
    }
  }
  entries_.push_back({std::move(node), is_understood, is_stored});
  suspects_.push_back(index);
}

std::string Draft::Store(Tensor tensor) {
  std::string name = NewName();
  bytes_stored_ += tensor.StoredBytes();
  inference_.values[name] = Value::Of(std::move(tensor));
  Insert({"Constant", {}, {name}}, true);
  return name;
}

std::vector<std::string> Draft::Add(Node node, const Values& results) {
  node.name.clear();
  node.outputs.clear();
  for (const Value& result : results) inference_.values[node.outputs.emplace_back(NewName())] = result;
  Insert(std::move(node), false);
  return entries_.back().node.outputs;
}

std::string Draft::Add(Node node, DataType type, Shape shape) {
  return Add(std::move(node), {Value{type, std::move(shape)}})[0];
}

void Draft::Replace(const std::string& from, const std::string& to) {
  if (from == to || UseCount(from) == 0) return;
  for (const int user : std::exchange(users_.at(from), {})) {
    *std::ranges::find(entries_[user].node.inputs, from) = to;
    users_[to].push_back(user);
  }
  suspects_.push_back(producers_.at(from));
  ++changes_;
}

void Draft::Prune() {
  const auto is_used = [&](const std::string& name) { return UseCount(name) > 0; };
  while (!suspects_.empty()) {
    const int index = suspects_.back();
    suspects_.pop_back();
    Entry& entry = entries_[index];
    // An operator of another domain may have effects.
    if (entry.is_removed || !entry.node.IsStandard() || std::ranges::any_of(entry.node.outputs, is_used)) continue;
    entry.is_removed = true;
    for (const std::string& name : entry.node.inputs) {
      if (name.empty()) continue;
      std::erase(users_.at(name), index);
      if (const auto found = producers_.find(name); found != producers_.end()) suspects_.push_back(found->second);
    }
  }
}

}  // namespace untwist::internal
