#include "extract/dag/cycles.h"

#include <algorithm>
#include <cstddef>

namespace untwist::dag::internal {

// Tarjan's algorithm.
std::vector<int> Components(const Instance& instance) {
  struct Frame {
    int eclass;
    int node;
    size_t child;
    int low;
  };
  std::vector<int> components(instance.classes(), kNone);
  std::vector<int> places(instance.classes(), kNone);  // In `waiting`.
  std::vector<int> waiting;
  std::vector<Frame> open;
  int count = 0;
  const auto enter = [&](int eclass) {
    places[eclass] = static_cast<int>(waiting.size());
    waiting.push_back(eclass);
    open.push_back({eclass, instance.begin(eclass), 0, places[eclass]});
  };
  const auto leave = [&] {
    const Frame frame = open.back();
    open.pop_back();
    if (frame.low < places[frame.eclass]) {
      open.back().low = std::min(open.back().low, frame.low);
      return;
    }
    for (; std::ssize(waiting) > frame.low; waiting.pop_back()) components[waiting.back()] = count;
    ++count;
  };
  for (const int root : instance.roots()) {
    if (places[root] == kNone) enter(root);
    while (!open.empty()) {
      Frame& frame = open.back();
      if (frame.node == instance.end(frame.eclass)) {
        leave();
      } else if (frame.child == instance.children(frame.node).size()) {
        ++frame.node;
        frame.child = 0;
      } else if (const int child = instance.children(frame.node)[frame.child++]; places[child] == kNone) {
        enter(child);
      } else if (components[child] == kNone) {
        frame.low = std::min(frame.low, places[child]);
      }
    }
  }
  return components;
}

}  // namespace untwist::dag::internal
