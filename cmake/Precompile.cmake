# Much of a file's compile time goes to the headers that all files use, so the larger targets precompile them.
# `./dev lint` sees that no file relies on that.

set(common_headers
  <algorithm> <cmath> <functional> <map> <memory> <numeric> <optional> <random> <set> <string> <variant> <vector>
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/container/inlined_vector.h>
  <absl/functional/function_ref.h> <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_join.h>)
set(test_headers <gmock/gmock.h> <gtest/gtest.h>)

# For `target`, if it is built: the common headers, and those that follow. Nearly all its files should include them.
function(untwist_precompile target)
  if(TARGET ${target})
    target_precompile_headers(${target} PRIVATE ${common_headers} ${ARGN})
  endif()
endfunction()

untwist_precompile(untwist_ir <ir/graph.h>)
untwist_precompile(untwist_rules <rules/language/tensor_egraph.h>)
untwist_precompile(untwist_dag)
untwist_precompile(untwist_solver)
untwist_precompile(untwist_extract <ir/infer.h>)
untwist_precompile(untwist_formats <ir/model.h> <ir/status.h> <filesystem>)
untwist_precompile(untwist_optimizer <ir/infer.h>)
untwist_precompile(untwist_requests <frontend/driver/optimize.h>)
untwist_precompile(untwist_baselines <ir/infer.h>)
untwist_precompile(ir_test ${test_headers} <ir/graph.h>)
untwist_precompile(rules_test ${test_headers} <tests/support/optimized.h>)
untwist_precompile(frontend_test ${test_headers} <ir/model.h> <filesystem>)
