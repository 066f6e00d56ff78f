// Usage: fasttext MODEL. Classifies each line of its input, as fastText's Python binding does.
#include <cstdio>
#include <sstream>

#include "fasttext.h"

int main(int argc, char **argv) {
  static char line[1 << 12];
  fasttext::FastText model;
  model.loadModel(argv[1]);
  std::vector<std::pair<fasttext::real, std::string>> best;
  while (std::fgets(line, sizeof line, stdin)) {
    std::stringstream text(line);
    model.predictLine(text, best, 1, 0);
  }
}
