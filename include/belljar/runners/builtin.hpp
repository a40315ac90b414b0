#pragma once

#include "belljar/runners/runner.hpp"

// The runners of the catalogue, and what they have in common.
namespace belljar::runners {

/// pytest, unittest, node, jest, vitest and mocha.
std::vector<const Runner*> logging_runners();
const Runner& gtest();
/// One for each file in src/runners/descriptions. Call it once.
std::vector<const Runner*> described_runners();

inline std::string_view name_of(Order order) {
    return std::array{"natural", "reversed", "shuffled", "as_selected"}.at(std::size_t(order));
}

/// Makes a file in a directory that belljar shares with a sandbox.
Result<> write_exchange_file(const std::string& path, std::string_view content);

/// The records of such a file. Each ends in NUL, unless a kill cut it short.
Words read_records(const std::string& path);

/// Has a shell start the command `count` times at once, and fail if any of them does. Each copy
/// finds `count` and its own number, from 0, in the two variables.
void run_in_shards(Words& command, unsigned count, std::string_view count_variable,
                   std::string_view index_variable);

} // namespace belljar::runners
