#include "belljar/sandbox/run.hpp"

#include "belljar/host/overlays.hpp"
#include "belljar/host/privileges.hpp"
#include "belljar/sandbox/launch.hpp"
#include "belljar/sandbox/placeholders.hpp"
#include "belljar/sandbox/scratch.hpp"
#include "belljar/sys/random.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/nesting.hpp"

#include <algorithm>

namespace belljar::sandbox {
namespace {

using plan::Backend;

/// Finds what the host gives by trying the whole set-up, and asking for less after each failure.
class Search {
public:
    explicit Search(const Request& request) : request_(request) {
        site_.listener = watch::is_supervised() ? plan::Listener::outer : plan::Listener::own;
        site_.terminal = ::isatty(request.stdio[1]) != 0;
        site_.observers = (request.observers.write || request.observers.bind) &&
                          site_.listener == plan::Listener::own;
        if (!host::has_capability(CAP_SYS_ADMIN) &&
            !(host::has_capability(CAP_SETUID) && host::has_capability(CAP_SETGID))) {
            site_.only_ids = {::geteuid(), ::getegid()};
        }
        site_.directories.root = "/tmp/belljar-" + sys::random_name();
    }

    Result<Rehearsal> run() {
        Result<> usable = use(request_.options.backend.value_or(Backend::namespaces));
        while (usable) {
            std::optional<Placeholders> placeholders;
            auto plan = prepare(placeholders);
            if (!plan) {
                return refusal(plan.error().message);
            }
            auto outcome =
                launch(request_, site_, *plan, placeholders ? placeholders->lifeline() : -1);
            if (outcome) {
                complete(*outcome, *plan);
                return Rehearsal{std::move(site_), std::move(*plan), std::move(*outcome)};
            }
            usable = lower(outcome.error());
        }
        return refusal(usable.error().message);
    }

private:
    Result<plan::Plan> make_plan() const {
        return plan::make_plan({request_.policy, *request_.caller, request_.options,
                                request_.command, site_, host::real_disk()});
    }

    Result<> move_to_disk() {
        if (!scratch_) {
            auto scratch =
                Scratch::create(request_.options.keep ? Scratch::Kind::kept : Scratch::Kind::quick);
            if (!scratch) {
                return failure(scratch);
            }
            scratch_.emplace(std::move(*scratch));
            site_.directories.root = scratch_->path();
            site_.directories_on_disk = true;
        }
        return {};
    }

    /// An overlay marks a removed directory with an attribute, which an older tmpfs takes only
    /// from root. The layers then go on a disk, if there is one that will do.
    void place_layers(const plan::Plan& plan) {
        const auto is_overlay = [](const auto& entry) {
            return entry.second.access == plan::Access::discard && entry.second.directory;
        };
        if (site_.backend != Backend::namespaces || site_.layers ||
            std::ranges::none_of(plan.areas.all(), is_overlay) ||
            host::has_capability(CAP_SYS_ADMIN) || host::tmpfs_takes_user_attributes()) {
            return;
        }
        site_.layers = "";
        if (auto made = Scratch::create(Scratch::Kind::on_disk);
            made && host::can_hold_layers(made->path())) {
            site_.layers = layers_.emplace(std::move(*made)).path();
        }
    }

    /// Plans, makes on disk what that plan turns out to need, and plans again.
    Result<plan::Plan> prepare(std::optional<Placeholders>& placeholders) {
        auto plan = make_plan();
        if (plan && !scratch_ &&
            plan->areas.at(site_.directories.root).access != plan::Access::empty) {
            plan = move_to_disk().and_then([&] { return make_plan(); });
        }
        if (plan && !plan->placeholders.empty()) {
            auto held = Placeholders::hold(plan->placeholders);
            if (!held) {
                return failure(held);
            }
            placeholders.emplace(std::move(*held));
            plan = make_plan();
        }
        if (plan) {
            place_layers(*plan);
        }
        return plan;
    }

    Result<> use(Backend backend) {
        site_.backend = backend;
        if (backend == Backend::landlock && (site_.landlock_abi = host::landlock_abi()) == 0) {
            return give_up_backend("this kernel has no Landlock, or it is turned off");
        }
        return backend == Backend::namespaces && !request_.options.keep ? Result<>()
                                                                        : move_to_disk();
    }

    Result<> give_up_backend(const std::string& reason) {
        reasons_.push_back(
            fmt::format("The {} backend is not available: {}.", name_of(site_.backend), reason));
        if (site_.backend == Backend::namespaces && !request_.options.backend) {
            return use(Backend::landlock);
        }
        if (site_.backend != Backend::none && request_.options.best_effort) {
            return use(Backend::none);
        }
        return fail(fmt::format(
            "{}\nAllow user namespaces, or use Linux 5.13 or later with Landlock; `belljar doctor` "
            "says how.\n--best-effort runs with the environment and private directories alone.",
            request_.options.backend ? "the backend that --backend names cannot be set up"
                                     : "this host has nothing to enforce with"));
    }

    Result<> lower(const SetupFailure& failed) {
        if (failed.lack == Lack::nothing) {
            return fail(failed.message);
        }
        if (failed.lack == Lack::listener && site_.listener != plan::Listener::unavailable) {
            site_.listener = plan::Listener::unavailable;
        } else if (failed.lack == Lack::pid_namespace) {
            site_.pid_namespace = false;
        } else if (failed.lack != Lack::overlay ||
                   !site_.no_overlay.insert(failed.subject).second) {
            return give_up_backend(failed.message);
        }
        return {};
    }

    tl::unexpected<Error> refusal(std::string message) {
        if (scratch_) {
            scratch_->discard();
        }
        for (const std::string& reason : reasons_) {
            message += '\n' + reason;
        }
        return fail(std::move(message));
    }

    void complete(Outcome& outcome, plan::Plan& plan) const {
        for (const std::string& reason : reasons_) {
            outcome.notes.push_back({Severity::gap, reason});
        }
        for (const plan::Area& area : plan.placeholders) {
            if (!area.exists() && area.users_own()) {
                plan.note(Severity::gap,
                          fmt::format("{} ({}) is skipped: it does not exist and cannot be made.",
                                      area.file.path, area.origin.text));
            }
        }
        if (site_.backend == Backend::namespaces && request_.caller->uid == 0 &&
            !host::has_capability(CAP_SYS_ADMIN)) {
            plan.note(Severity::gap,
                      "Root is in a user namespace, so it cannot make devices or bind "
                      "the host's low ports.");
        }
        if (site_.backend == Backend::namespaces && site_.layers == "") {
            plan.note(Severity::gap, "A directory that exists in a private path cannot be removed: "
                                     "that needs Linux 6.6, or room on a disk in /var/tmp.");
        }
        append(outcome.notes, plan.notes);
        if (request_.options.keep) {
            outcome.notes.push_back(
                {Severity::notice, "kept the private directories in " + site_.directories.root});
        }
        for (watch::Attempt& attempt : outcome.blocked) {
            attempt.test = attempt.test ? attempt.test : request_.test;
        }

        outcome.backend = site_.backend;

        outcome.environment = plan.environment;
        outcome.directories = site_.directories;
    }

    const Request& request_;
    plan::Site site_;
    std::optional<Scratch> scratch_;
    std::optional<Scratch> layers_;
    std::vector<std::string> reasons_; ///< Why each better backend was given up.
};

} // namespace

Result<Outcome> run(const Request& request) {
    return Search(request).run().map([](Rehearsal&& done) { return std::move(done.outcome); });
}

Result<Rehearsal> rehearse(Request request) {
    request.command.clear();
    request.options.keep = false;
    request.on_start = nullptr;
    request.on_end = nullptr;
    return Search(request).run();
}

} // namespace belljar::sandbox
