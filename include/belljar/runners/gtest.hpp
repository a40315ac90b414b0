#pragma once

#include "belljar/runners/listing.hpp"
#include "belljar/runners/session.hpp"

// GoogleTest's flags and output. Verbs use this through runner.hpp, session.hpp and listing.hpp.
namespace belljar::runners::gtest {

bool recognise(const sandbox::Request& request);

/// Withholds the variables by which GoogleTest would run only its share of the tests.
/// Returns the names of those that the command might otherwise have got.
std::vector<std::string> stop_sharding(sandbox::Request& request);

Result<> steer(sandbox::Request& request, const std::string& exchange, const Schedule& schedule);

/// The flag that selects just these tests.
std::string filter(const std::vector<std::string>& names);

std::vector<Ran> parse_results(std::string_view output);

/// `output` is that of `command` with --gtest_list_tests, in this environment.
Listing parse_listing(std::string_view output, const std::vector<std::string>& command,
                      const plan::Variables& environment);

} // namespace belljar::runners::gtest
