#pragma once

#include "belljar/watch/answers.hpp"
#include "belljar/watch/undelivered.hpp"

namespace belljar::watch {

/// Decodes each trapped call, has the code for its kind answer it, and delivers the answer.
class Dispatcher {
public:
    Dispatcher(const Listener& listener, Workers& workers, pid_t keeper,
               const plan::Restrictions& rules, Context context);

    /// Only under the workers' lock.
    void answer(const seccomp_notif& call);

    Findings finish();

private:
    Read<Reply> dispatch(const Case& in);
    void prepare_for_user(const Case& in);
    Reply answer_unexamined(const seccomp_notif& call, int error, Actor& actor, Scope& scope) const;

    const Listener& listener_;
    Workers& workers_;
    pid_t keeper_;
    Context context_;
    sys::Fd host_root_;
    Inspector inspector_;
    Threads threads_;
    TestNames tests_;
    Listings listings_;
    Network network_;
    Scopes scopes_;
    Undelivered undelivered_;
    bool users_differ_ = false;
};

} // namespace belljar::watch
