#pragma once

// How a process in the sandbox talks to the supervisor, with no descriptor or variable to lose.
//
// It makes trapped calls on a path that cannot exist, so without a supervisor each of them fails
// with ENOTDIR and does nothing.
//
//   setxattr(path, "hello", "")    Succeeds.
//   open(path/hello, O_RDWR)       A file that holds the path of the run's TMPDIR.
//   setxattr(path, "where", WHERE) Succeeds if the kernel would not find the file that a struct
//                                  belljar_where names, and puts in it the path at which it would.
//   setxattr(path, "identify", ID) Changes a struct belljar_identity from a directory's own numbers
//                                  to those that it would have if it were real.
//   setxattr(path, "check", "")    Fails with EROFS if there are blocked writes to fetch.
//   setxattr(path, "test", NAME)   From now on, this process, and the threads and children that it
//                                  starts, run the test NAME; an empty NAME ends that. Where
//                                  several ancestors of a writer name a test, the report takes
//                                  the outermost. It answers as "check" does.
//   setxattr(path, "setup", NAME)  The same, but what it starts belongs to whichever test runs.
//   setxattr(path, "skip", NAME)   That test was skipped, so its known writes may still occur.
//   setxattr(path, "host", TEXT)   TEXT is an IP address, a space, and the name that this process
//                                  has looked up for it.
//   open(path, O_RDWR)             A file with a line of text for each kind of ledger write that
//                                  was blocked beneath this process, under a test's name, since it
//                                  last fetched them. With on_ledger_write = "warn" there are none.
//   setxattr(path, "adopt", RULES) A nested belljar's keeper hands over its rules.
//   open(path/TOKEN, O_RDWR)       That belljar takes back what they blocked.
//
// A runtime with no setxattr, such as Node, says mkdir(path/VERB/TEXT) instead. In that form a
// thread other than the main one names only its own test.
namespace belljar::watch::protocol {

inline constexpr const char* path = "/dev/null/belljar";
inline constexpr const char* hello = "hello";
inline constexpr const char* where = "where";
inline constexpr const char* identify = "identify";
inline constexpr const char* test = "test";
inline constexpr const char* set_up = "setup";
inline constexpr const char* skip = "skip";
inline constexpr const char* host = "host";
inline constexpr const char* check = "check";
inline constexpr const char* adopt = "adopt";

} // namespace belljar::watch::protocol
