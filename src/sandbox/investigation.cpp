#include "belljar/sandbox/investigation.hpp"

namespace belljar::sandbox {

Result<> prepare(Request& request, const Investigation& investigation) {
    request.options.shadow_project = !investigation.in_place;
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
    const auto built = dry_run(request);
    if (!built) {
        return failure(built);
    }
    const plan::Plan& plan = built->plan;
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
    return {};
}

} // namespace belljar::sandbox
