#pragma once

#include <tl/expected.hpp>

#include <cerrno>
#include <string>
#include <string_view>

namespace belljar {

/// A failure in words for the user: what happened, to what, and what to do next.
/// Users' text in it is raw; whoever prints it escapes it.
struct Error {
    std::string message;
};

template <class T = void> using Result = tl::expected<T, Error>;

tl::unexpected<Error> fail(std::string message);

/// "WHAT: No such file or directory".
tl::unexpected<Error> fail_errno(std::string_view what, int error = errno);

/// Hands a failed result's error on to the caller.
template <class T> tl::unexpected<Error> failure(const Result<T>& result) {
    return tl::unexpected<Error>(result.error());
}

} // namespace belljar
