// The condition `home`: HOME is empty but for toolchains, or lacks the files that are named.
#include "belljar/conditions/condition.hpp"

#include "belljar/conditions/home_files.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/policy/draft.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

namespace belljar::conditions {
namespace {

constexpr std::size_t most_suspects = 256;

Result<Variations> vary_home(const Survey& survey) {
    sandbox::Request request = survey.request;
    if (request.policy.home.value == policy::Home::empty) {
        return fail("the policy gives an empty HOME already");
    }
    const HomeFiles home(request.policy, *request.caller);
    const auto entries = home.list(most_suspects).entries;
    if (entries.empty()) {
        return fail("HOME holds no personal file");
    }
    std::set<std::string> read;
    request.observers.read = [&](const std::string& path, const watch::FindAuthor&) {
        if (read.size() < most_suspects && home.is_personal(path)) {
            read.insert(path);
        }
    };
    if (const auto run = survey.run(request, Output::discard); !run) {
        return failure(run);
    }
    // The run may have made what it read. Other entries may matter just by being there.
    std::erase_if(read, [](const std::string& path) { return ::access(path.c_str(), F_OK) != 0; });
    Variations variations = take_turns(survey, {});
    for (const std::string& path : read) {
        variations.suspects.push_back(home.with_tilde(path));
    }
    for (const std::string& path : entries) {
        if (!read.contains(path)) {
            variations.suspects.push_back(home.with_tilde(path));
        }
    }
    return variations;
}

Applied apply_home(sandbox::Request& request, const Variation& setting) {
    const policy::Origin origin{policy::Layer::flag, "--condition"};
    if (setting.values.empty()) {
        request.policy.home = {policy::Home::empty, origin};
    }
    const std::string& home = request.caller->home;
    for (const std::string& value : setting.values) {
        const std::string path =
            sys::join_path(home, value.starts_with("~/") ? value.substr(2) : value);
        if (home.empty() || host::real_disk().resolve(path).type == host::FileType::missing) {
            return fail(fmt::format("there is no '{}' in HOME", value));
        }
        request.policy.paths.push_back(
            {policy::PathClass::hide, policy::escape_glob(path), "/", origin});
    }
    return std::make_unique<Effect>();
}

std::string describe_home(const Variation& setting) {
    return setting.values.empty() ? "fails with an empty HOME"
                                  : fmt::format("needs {}, which CI's HOME will not have",
                                                sys::join(setting.values, " or "));
}

} // namespace

constinit const Condition home{
    .name = "home",
    .cure = "have the test make the settings that it needs, in a HOME of its own",
    .vary = vary_home,
    .apply = apply_home,
    .describe = describe_home,
};

} // namespace belljar::conditions
