#pragma once

#include "belljar/sandbox/run.hpp"

// What the runners have in common.
namespace belljar::runners {

/// The file that a command's first word would start, going by the caller's PATH.
std::optional<std::string> find_program(const std::string& word, const host::Caller& caller);

/// Makes a file in a directory that belljar shares with a sandbox.
Result<> write_exchange_file(const std::string& path, std::string_view content);

/// A whole file, without moving its offset. Empty if it cannot be read.
std::string read_from_start(int fd);

} // namespace belljar::runners
