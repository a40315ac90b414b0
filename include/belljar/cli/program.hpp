#pragma once

#include <exception>
#include <string>
#include <vector>

namespace belljar::cli {

/// Does what the words after the program's name say. Returns the exit status, or dies by a signal.
int run_program(const std::vector<std::string>& words);

/// An exception, which is how libraries say that memory or threads have run out, for the user.
const char* cause_of(const std::exception& error);

} // namespace belljar::cli
