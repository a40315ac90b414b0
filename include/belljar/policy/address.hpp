#pragma once

#include "belljar/policy/policy.hpp"

namespace belljar::policy {

/// HOST, HOST:PORT, [IPV6]:PORT, @NAME, or a socket's path, which may start at `base` or with ~/.
/// An error says how to mend the text, but not where it is.
Result<Address> parse_address(std::string_view text, const std::string& base,
                              const std::string& home);

/// Whether a text that should be a path is a URL or HOST:PORT.
bool looks_like_address(std::string_view text);

/// The HOST or HOST:PORT of a URL, without any password. Other text comes back as it is.
std::string_view host_and_port(std::string_view url);

} // namespace belljar::policy
