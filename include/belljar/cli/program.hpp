#pragma once

#include <string>
#include <vector>

namespace belljar::cli {

/// Does what the words after the program's name say. Returns the exit status, or dies by a signal.
int run_program(std::vector<std::string> words);

} // namespace belljar::cli
