#include "frontend/cli/commands.h"

int main(int argc, char** argv) { return untwist::internal::RunCommandLine({argv + 1, argv + argc}); }
