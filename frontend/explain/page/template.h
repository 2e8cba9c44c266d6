// The build makes the definition out of page.html and the files that it names.
#pragma once

namespace untwist::internal {

// The page, with "{{data}}" in place of its data.
extern const char kPageTemplate[];

}  // namespace untwist::internal
