#include "belljar/policy/address.hpp"

#include "belljar/policy/entries.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

namespace belljar::policy {
namespace {

bool is_ip(int family, std::string_view text) {
    in6_addr unused{};
    return ::inet_pton(family, std::string(text).c_str(), &unused) == 1;
}

bool is_numeric(std::string_view text) {
    return text.find_first_not_of("0123456789.") == sys::npos;
}

bool is_host(std::string_view text) {
    const auto in_name = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    };
    if (text.starts_with('[') && text.ends_with(']')) {
        return is_ip(AF_INET6, text.substr(1, text.size() - 2));
    }
    return is_numeric(text) ? is_ip(AF_INET, text) : std::ranges::all_of(text, in_name);
}

Result<Address> parse_socket(std::string_view text, const std::string& base,
                             const std::string& home) {
    if (text.find_first_of("$*?") != sys::npos ||
        (text.starts_with('~') && !text.starts_with("~/"))) {
        return fail(fmt::format("{} is not expanded. Give the socket's own path.", cited(text)));
    }
    const std::string path =
        text.starts_with('~') ? home + std::string(text.substr(1)) : sys::join_path(base, text);
    return Address{sys::normal_path(path)};
}

Result<Address> parse_host(std::string_view text) {
    if (is_ip(AF_INET6, text)) {
        return Address{std::string(text)};
    }
    const std::size_t colon = text.ends_with(']') ? sys::npos : text.rfind(':');
    const std::string_view host = text.substr(0, colon);
    const auto port = colon == sys::npos ? 0 : sys::parse_number(text.substr(colon + 1));
    if (const auto alone = host.empty() ? port : sys::parse_number(text)) {
        return fail(fmt::format("{} has no host. Write \"localhost:{}\".", cited(text), *alone));
    }
    if (!is_host(host)) {
        return fail(fmt::format("{} is not an address. Write one HOST:PORT, HOST, [IPV6]:PORT or "
                                "/path/of/socket; there are no wildcards or ranges.",
                                cited(text)));
    }
    if (colon != sys::npos && (!port || *port == 0 || *port > UINT16_MAX)) {
        return fail(fmt::format("{} needs one port from 1 to 65535. For any port, write {}.",
                                cited(text), cited(host)));
    }
    return Address{std::string(host.starts_with('[') ? host.substr(1, host.size() - 2) : host),
                   static_cast<std::uint16_t>(*port)};
}

} // namespace

Result<Address> parse_address(std::string_view text, const std::string& base,
                              const std::string& home) {
    text = without_stray_spaces(text);
    if (text.empty() || text.find('\0') != sys::npos) {
        return fail("an address is empty or holds a NUL character. Write HOST:PORT.");
    }
    if (const std::size_t scheme = text.find("://"); scheme != sys::npos) {
        const std::string_view host = host_and_port(text);
        return fail(fmt::format("a URL is not an address. Write {}.",
                                cited(host.empty() ? text.substr(scheme + 3) : host)));
    }
    if (text.starts_with('@') && text.size() > 1) {
        return Address{std::string(text)};
    }
    // "10.0.0.0/8" and "db:5432/app" hold a slash too, but are mistaken hosts.
    const std::string_view first = text.substr(0, text.find('/'));
    const bool path = (first != text || text.ends_with(".sock")) && first.find(':') == sys::npos &&
                      !is_ip(AF_INET, first);
    return path ? parse_socket(text, base, home) : parse_host(text);
}

bool looks_like_address(std::string_view text) {
    const std::string_view first = text.substr(0, text.find('/'));
    if (first.ends_with(':')) {
        return first.size() > 1 && text.substr(first.size()).starts_with("//");
    }
    const std::size_t colon = first.rfind(':');
    return colon != sys::npos && is_host(first.substr(0, colon)) &&
           sys::parse_number(first.substr(colon + 1));
}

std::string_view host_and_port(std::string_view url) {
    const std::size_t scheme = url.find("://");
    url.remove_prefix(scheme == sys::npos ? 0 : scheme + 3);
    url = url.substr(0, url.find_first_of("/?#"));
    return url.substr(url.rfind('@') + 1);
}

} // namespace belljar::policy
