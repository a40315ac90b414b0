#pragma once

#include "belljar/runners/runner.hpp"

// The runners of the catalogue, and what they have in common.
namespace belljar::runners {

const Runner& pytest();
const Runner& unittest();
const Runner& gtest();
/// node, jest, vitest and mocha.
std::vector<const Runner*> javascript_runners();
/// One for each file in src/runners/descriptions.
std::vector<const Runner*> described_runners();

/// Makes a file in a directory that belljar shares with a sandbox.
Result<> write_exchange_file(const std::string& path, std::string_view content);

/// Has a shell start the command `count` times at once, and fail if any of them does. Each copy
/// finds `count` and its own number, from 0, in the two variables.
void run_in_shards(Words& command, unsigned count, std::string_view count_variable,
                   std::string_view index_variable);

} // namespace belljar::runners
