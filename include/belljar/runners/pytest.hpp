#pragma once

#include "belljar/runners/listing.hpp"
#include "belljar/runners/session.hpp"

// belljar's side of the pytest plugin. Verbs use it through runner.hpp, session.hpp and
// listing.hpp.
namespace belljar::runners::pytest {

/// Runner::pytest, Runner::pytest_wrapper or Runner::other. Cheap enough for every start.
Runner recognise(const sandbox::Request& request);

/// Whether pytest is among the words, as in `uv run pytest` or `python -m pytest`.
bool is_named_in(const std::vector<std::string>& command);

/// Has the plugin follow `schedule`, or with null only list the tests, and log to `exchange`.
Result<> steer(sandbox::Request& request, const std::string& exchange, const Schedule* schedule);

std::string read_log(const std::string& exchange);

std::vector<Ran> parse_results(std::string_view log);

/// `command` is the one that wrote the log.
Result<Listing> parse_listing(std::string_view log, const std::vector<std::string>& command);

} // namespace belljar::runners::pytest
