#include "belljar/sandbox/investigation.hpp"

namespace belljar::sandbox {
namespace {

/// Whether the project had to do without its overlay.
bool lacks_overlay(const Rehearsal& rehearsal, const std::string& project) {
    return rehearsal.plan.backend != plan::Backend::namespaces ||
           rehearsal.host.no_overlay.contains(project) ||
           !rehearsal.host.can_copy(host::real_disk().resolve(project));
}

} // namespace

Result<Notes> prepare(Request& request, const Investigation& investigation) {
    request.options.throwaway = !investigation.in_place;
    policy::Policy& policy = request.policy;
    const bool cut_off = investigation.hands_over_secrets && !investigation.host_network;
    if (cut_off) {
        // The policy lists services for the clean environment. With the caller's variables, the
        // same port may lead to a real database.
        std::erase_if(policy.connect, [](const policy::Address& address) {
            return address.origin.layer != policy::Layer::flag;
        });
        if (policy.network.value == policy::Network::host) {
            policy.network = {policy::Network::listed, {policy::Layer::flag, "belljar"}};
        }
    }
    const auto rehearsal = rehearse(request);
    if (!rehearsal) {
        return failure(rehearsal);
    }
    const plan::Plan& plan = rehearsal->plan;
    if (cut_off && !plan.private_network && (!plan.watch || plan.backend == plan::Backend::none)) {
        if (plan.backend != plan::Backend::namespaces) {
            return fail(
                "this hands the command your real URLs and tokens, and with neither the "
                "supervisor nor namespaces nothing keeps it from the network\nAdd --network "
                "host to accept that; `belljar doctor` says what this host lacks.");
        }
        policy.network = {policy::Network::private_, {policy::Layer::flag, "belljar"}};
    }
    request.options.backend = plan.backend;

    Notes gaps;
    if (!request.options.throwaway || !lacks_overlay(*rehearsal, request.policy.project)) {
        return gaps;
    }
    request.options.throwaway = false;
    if (plan.watch && request.policy.project_access.value == policy::Project::protect) {
        gaps.push_back({Severity::gap, "The project is protected, but the command's writes to the "
                                       "paths that rules list are real: this host cannot put an "
                                       "overlay on it."});
    } else if (request.policy.file.empty()) {
        return fail("this host cannot give a throwaway view of the project, and no policy file "
                    "declares its ledgers\nAdd --strict to protect the project, or --in-place to "
                    "let the command's writes be real, or write a policy with `belljar init`.");
    } else {
        gaps.push_back({Severity::warning,
                        "The command runs in place, and its writes to the project are real: this "
                        "host cannot put an overlay on it."});
    }
    return gaps;
}

} // namespace belljar::sandbox
