#pragma once

#include "belljar/watch/listings.hpp"
#include "belljar/watch/network.hpp"
#include "belljar/watch/scopes.hpp"

// How each kind of call is answered.
namespace belljar::watch {

/// Judges a call that changes a file. Then refuses it, or has the kernel or carry_out() make it.
Reply answer_write(const Case& in, const Write& write);

/// Makes a write on the caller's behalf, on the files at these locations.
Reply carry_out(const Case& in, const Write& write, const Location& first, const Location& second);

/// Answers kill or one of its kin so that the signal reaches only processes beneath `keeper`.
Reply answer_signal(const Case& in, pid_t keeper);

/// Answers a call on the path of protocol.hpp.
Read<Reply> answer_message(const Case& in, Scopes& scopes, Network& network, TestNames& tests);

/// Answers the calls that change no file, where the shadow makes a difference to them.
Read<Reply> answer_lookup(const Case& in, Listings& listings);
/// The protocol's "where".
Read<Reply> answer_where(const Case& in, std::uint64_t address);

/// Refuses a call that only the preloaded library could have led into the shadow, and says why.
Reply refuse_without_library(const Case& in, const Place& place);

} // namespace belljar::watch
