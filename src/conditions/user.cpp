// The condition `user`: root where the caller is not, and the reverse. It is only a pose, in a user
// namespace that maps one id to the caller's, so it gives no power over the host.
#include "belljar/conditions/preloaded.hpp"
#include "belljar/sys/text.hpp"

#include "preload/variables.h"

namespace belljar::conditions {
namespace {

constexpr uid_t nobody = 65534;

std::string other_user(const sandbox::Request& request) {
    return request.caller->uid == 0 ? "nobody" : "root";
}

class Pose : public Effect {
public:
    Pose(std::unique_ptr<Preloaded> library, sandbox::Request& request)
        : library_(std::move(library)) {
        request.observers.write = [this](const std::string&, std::string_view call, const auto&) {
            changed_owner_ |= call == "chown";
        };
    }

    std::optional<std::string> missed(const sandbox::Outcome& run) const override {
        if (run.passed()) {
            return {};
        }
        if (const auto calls = library_->notes(NOTE_UNMAPPED); !calls.empty()) {
            return fmt::format("the command called {} with other ids, which only a real root has",
                               sys::join(calls, " and "));
        }
        // The supervisor sees the calls of programs that load no library, but not how they end.
        if (const auto programs = library_->unreached(); changed_owner_ && !programs.empty()) {
            return fmt::format("{} may have called chown with ids that are not mapped",
                               programs.front());
        }
        return {};
    }

private:
    std::unique_ptr<Preloaded> library_;
    bool changed_owner_ = false;
};

Result<Variations> vary_user(const Survey& survey) {
    sandbox::Request request = survey.request;
    request.run_as = request.caller->uid;
    if (const auto possible = sandbox::dry_run(request); !possible) {
        return fail("another user takes a user namespace, and this host or backend gives none");
    }
    return check_passes(survey, request,
                        "the command fails even as you, in a user namespace that has no other ids")
        .map([&] { return take_turns(survey, {other_user(request)}); });
}

Applied apply_user(sandbox::Request& request, const Variation& setting) {
    const auto name = single_value(setting, other_user(request));
    if (!name) {
        return failure(name);
    }
    if (*name != "root" && *name != "nobody") {
        return fail(fmt::format("'{}' is neither root nor nobody", *name));
    }
    auto library = Preloaded::attach(request, KEY_POSING "1");
    if (!library) {
        return failure(library);
    }
    request.run_as = *name == "root" ? 0 : nobody;
    set_variable(request, "USER", *name);
    set_variable(request, "LOGNAME", *name);
    return std::make_unique<Pose>(std::move(*library), request);
}

} // namespace

constinit const Condition user{
    .name = "user",
    .cure = "skip the test for that user, or provoke the error in a way that needs no permissions",
    .vary = vary_user,
    .apply = apply_user,
    .describe =
        [](const Variation& setting) {
            return std::string(setting.values.front() == "root" ? "run as root"
                                                                : "run as an ordinary user");
        },
    .may_help = true,
};

} // namespace belljar::conditions
