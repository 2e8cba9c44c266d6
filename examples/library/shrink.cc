// shrink IN OUT: optimizes a model, checks the result, and prints the report.
#include <untwist/untwist.h>

#include <iostream>
#include <string>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: shrink IN OUT\n";
    return 2;
  }
  try {
    untwist::Options options;
    options.verify = true;
    const untwist::Model model = untwist::Model::Read(argv[1]);
    for (const std::string& warning : model.warnings()) std::cerr << "warning: " << warning << "\n";
    const untwist::Result result = model.Optimize(options);
    result.model.Write(argv[2]);
    std::cout << result.report;
  } catch (const untwist::Error& error) {
    std::cerr << error.what() << "\n";
    return 2;
  }
}
